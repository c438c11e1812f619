"""The base class of every step that adds an entity feature."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._persistence import Saved, public
from ..graph import KnowledgeGraph, as_graph


@public
class EntityTransformer(Saved, TransformerMixin, BaseEstimator, ABC):
    """A pipeline step that returns the same rows with one more entity feature.

    To add a feature of your own, set ``feature_name`` and write :meth:`encode`.

    Attributes
    ----------
    feature_name : str
        The key of the new feature in ``graph.features``.
    input_feature : str or None
        A feature of an earlier step that ``encode`` reads. A graph without it is passed on.
    has_input_ : bool
        Whether the graph given to ``fit`` had that feature.

    Examples
    --------
    >>> class TextLength(EntityTransformer):
    ...     feature_name = "length"
    ...     def encode(self, graph, positions):
    ...         return np.array([[len(text)] for text in graph.texts(positions)])
    >>> TextLength().fit_transform([("aspirin", "treats", "pain")]).features["length"].tolist()
    [[7], [4]]
    """

    feature_name: str
    input_feature: str | None = None
    revision_: str | None = None  # of a pretrained model; formats 1 and 2 recorded none

    @abstractmethod
    def encode(self, graph: KnowledgeGraph, positions: np.ndarray) -> Any:
        """Return one row for each entity at these positions of ``graph.entities``.

        Read the entities' text with ``graph.texts(positions)``. The result is an array, or
        anything else with a length that an array of positions can index.
        """

    def check_parameters(self) -> None:
        """Raise if a parameter is wrong. ``fit`` calls this first."""

    def prepare(self, graph: KnowledgeGraph) -> None:
        """Check the training graph, and learn from it whatever ``encode`` needs."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters and the graph.

        Parameters
        ----------
        X : KnowledgeGraph, or list, array or DataFrame of triples
        y : ignored
        """
        if not isinstance(getattr(self, "feature_name", None), str):
            raise TypeError(f"{type(self).__name__} must set feature_name to a string.")
        self.check_parameters()
        graph = as_graph(X)
        has_input = self._has_input_feature(graph)
        if has_input:
            self.prepare(graph)
        self.has_input_ = has_input
        return self

    def transform(self, X: Any) -> Any:
        """Return the graph with the feature, whose rows are computed only when they are read.

        A fitted estimator reads only those of entities that it has not seen, so predicting for
        known entities needs no text model, cache or network.
        """
        check_is_fitted(self, "has_input_")
        if X is None:  # a Pipeline also transforms X_val=None
            return None
        graph = as_graph(X)
        if not (self.has_input_ and self._has_input_feature(graph)):
            return graph
        # A later set_params or fit must not change a graph that was already returned.
        frozen: Self = object.__new__(type(self))
        frozen.__dict__.update(vars(self))
        return graph.with_feature(self.feature_name, partial(frozen._compute_rows, graph))

    def fit_transform(self, X: Any, y: Any = None) -> KnowledgeGraph:
        """Fit, and return the graph with the feature computed for all its entities."""
        graph = as_graph(X)
        self.fit(graph, y)
        if not self.has_input_:
            return graph
        rows = self._compute_rows(graph, np.arange(len(graph.entities)))
        return graph.with_feature(self.feature_name, rows)

    def _has_input_feature(self, graph: KnowledgeGraph) -> bool:
        return self.input_feature is None or self.input_feature in graph.features

    def _compute_rows(self, graph: KnowledgeGraph, positions: np.ndarray) -> Any:
        rows = self.encode(graph, positions)
        if len(rows) != len(positions):
            raise ValueError(
                f"{type(self).__name__}.encode returned {len(rows)} rows for {len(positions)} "
                "entities. It must return one row for each position."
            )
        return np.asarray(rows) if isinstance(rows, list) else rows
