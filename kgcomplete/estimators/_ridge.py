"""The closed-form estimator."""

from functools import partial
from typing import Any, Self

import numpy as np

from .._parameters import allow, check_constraints, check_integer, check_number, check_positive
from .._persistence import public
from ..graph import GraphDelta, IndexedGraph, encode_reciprocal
from ..models import EVIDENCE_TABLES, METADATA_FEATURE, add_metadata_feature, encode_metadata
from ..models.ridge import (
    Coefficients,
    RidgeInputs,
    RidgeScorer,
    RidgeSettings,
    fit_coefficients,
    fit_projection,
    project_feature,
    refit_coefficients,
    resize_tables,
    tune_settings,
)
from ..text import WordGraph
from ..training import FitContext, ValidationSplit
from ._base import GraphCompleter, list_model_features

_CONSTRAINTS = {
    "alpha": allow(check_positive, "auto"),
    "text_weight": allow(check_number, "auto"),
    "degree_exponent": allow(partial(check_number, high=1, ends="[]"), "auto"),
    "n_neighbors": allow(check_integer, "auto"),
}


@public
class RidgeCompleter(GraphCompleter):
    """A closed-form scorer, with no epochs: each entity is a weighted sum of similar ones.

    An entity's facts, words and features are ridge-regressed on those of its nearest neighbours. A
    triple scores as much as the head's neighbours have its tail, and the tail's have its head. A
    known fact gets its exact leave-one-out score. ``"auto"`` is chosen on held-out facts.

    Parameters
    ----------
    alpha : float or "auto", default="auto"
        The ridge penalty, relative to the mean squared length of an entity's facts.
    text_weight : float or "auto", default="auto"
        The weight of words, numeric features, types and attributes, on the same scale.
    degree_exponent : float or "auto", default="auto"
        A fact is divided by this power of its entity's degree, and of how many entities share it.
    n_neighbors : int or "auto", default="auto"
        How many others each entity is regressed on: 256 up to 5,000 entities, 128 up to 100,000,
        and 32 above. With as many as there are entities, the regression is exact.
    validation_fraction, target_relations, missing_ratio, random_state, verbose
        As in :class:`ConvTransE`.

    Attributes
    ----------
    settings_ : dict
        The first four parameters as they were used.
    validation_score_, validation_report_, cold_start_score_, schema_, threshold_
        As in :class:`ConvTransE`.

    Examples
    --------
    >>> from kgcomplete import RidgeCompleter, load_umls
    >>> model = RidgeCompleter(random_state=0).fit(load_umls().train)
    >>> model.predict_proba([("antibiotic", "treats", "virus")]).shape
    (1, 2)
    """

    _scorer: RidgeScorer
    _encodings: dict[str, Any]  # each feature's projection, and the columns of the metadata

    def __init__(
        self,
        alpha: float | str = "auto",
        *,
        text_weight: float | str = "auto",
        degree_exponent: float | str = "auto",
        n_neighbors: int | str = "auto",
        validation_fraction: float | str = "auto",
        target_relations: Any = None,
        missing_ratio: float | str = "auto",
        random_state: Any = None,
        verbose: int = 1,
    ) -> None:
        self.alpha = alpha
        self.text_weight = text_weight
        self.degree_exponent = degree_exponent
        self.n_neighbors = n_neighbors
        self.validation_fraction = validation_fraction
        self.target_relations = target_relations
        self.missing_ratio = missing_ratio
        self.random_state = random_state
        self.verbose = verbose

    @property
    def scorer(self) -> RidgeScorer:
        return self._scorer

    @property
    def reads_descriptions(self) -> bool:
        return bool(self.scorer.inputs.tables) or super().reads_descriptions

    def get_entity_tables(self) -> dict[str, np.ndarray]:
        return {
            EVIDENCE_TABLES.get(name, name): table.astype(np.float32)
            for name, table in self.scorer.inputs.tables.items()
        }

    def check_parameters(self) -> None:
        check_constraints(self.get_params(deep=False), _CONSTRAINTS)
        super().check_parameters()

    def fit_split(self, split: ValidationSplit, context: FitContext) -> None:
        graph, features = split.graph, _read_features(split)
        encoding = add_metadata_feature(graph, features)
        projections = {name: fit_projection(name, values) for name, values in features.items()}
        tables = {
            name: project_feature(name, features[name], projections[name]) for name in features
        }
        inputs = RidgeInputs(graph, tables)
        settings = tune_settings(inputs, self.get_params(deep=False), split.selection_triples)
        design, entities = inputs.build_design(settings), np.arange(len(graph.entities))
        coefficients = fit_coefficients(design, settings, entities, context.options.verbose)
        self._encodings = {"projections": projections, "metadata": encoding}
        self._set_scorer(inputs, settings, coefficients)

    def finish_fit(self, split: ValidationSplit) -> None:
        if len(split.internal_validation_triples):
            self._refit(self.scorer, split.build_final_graph(), self.scorer.inputs.tables)

    def _fit_delta(self, previous: Self, delta: GraphDelta, context: FitContext) -> None:
        self._encodings, old = previous._encodings, dict(previous.scorer.inputs.tables)
        projections, tables = self._encodings["projections"], {}
        if encoding := self._encodings["metadata"]:
            del old[name := METADATA_FEATURE]
            tables[name] = project_feature(
                name, encode_metadata(delta.graph, encoding), projections[name]
            )
        tables = resize_tables(old, projections, delta) | tables
        self._refit(previous.scorer, delta.graph, tables, delta.entity_indices[delta.has_new_text])

    def _refit(
        self,
        previous: RidgeScorer,
        graph: IndexedGraph,
        tables: dict[str, np.ndarray],
        rewritten: np.ndarray | None = None,
    ) -> None:
        """Fit again the entities whose facts, text or features have changed."""
        old, n_old = previous.inputs, len(previous.inputs.graph.entities)
        is_changed = np.arange(len(graph.entities)) >= n_old
        is_changed[rewritten if rewritten is not None else []] = True
        for name, table in tables.items():
            is_changed[:n_old] |= (table[:n_old] != old.tables[name]).any(axis=1)
        old_index = graph.build_index(old.graph.train_triples)
        for own, other in ((graph, old_index), (old.graph, graph.fact_index)):
            triples = own.train_triples
            is_changed[triples[~other.contains(encode_reciprocal(triples))][:, ::2]] = True
        inputs, settings = RidgeInputs(graph, tables), previous.settings
        design, entities = inputs.build_design(settings), np.flatnonzero(is_changed)
        self._set_scorer(
            inputs, settings, refit_coefficients(previous.coefficients, design, settings, entities)
        )

    def _set_scorer(
        self, inputs: RidgeInputs, settings: RidgeSettings, coefficients: Coefficients
    ) -> None:
        self.graph_, self.settings_ = inputs.graph, settings._asdict()
        self._scorer = RidgeScorer(inputs, settings, coefficients)

    def _export_model(self) -> dict[str, Any]:
        neighbors, weights = self.scorer.coefficients
        return {
            "settings": self.settings_,
            "graph": self.graph_.to_state(),
            "encodings": self._encodings,
            "tables": self.scorer.inputs.tables,
            "neighbors": neighbors.astype(np.min_scalar_type(len(neighbors))),
            "weights": weights.astype(np.float16),
        }

    def _import_model(self, state: dict[str, Any]) -> None:
        self._encodings = state["encodings"]
        self._set_scorer(
            RidgeInputs(IndexedGraph.from_state(state["graph"]), state["tables"]),
            RidgeSettings(**state["settings"]),
            Coefficients(state["neighbors"].astype(np.int32), state["weights"].astype(np.float32)),
        )


def _read_features(split: ValidationSplit) -> dict[str, Any]:
    """Return the numeric features in the order of the split's graph. Words are read directly."""
    source, ids = split.source, split.graph.entities.ids
    names = list_model_features(source)
    features = {name: source.features[name] for name in names}
    features = {name: own for name, own in features.items() if not isinstance(own, WordGraph)}
    if not features or source.entities.index.equals(ids):
        return features
    # Beside a frozen estimator, the graph is that estimator's.
    if (rows := source.entities.index.get_indexer(ids)).min() < 0:
        raise ValueError(
            f"The feature {min(features)!r} has no row for the frozen estimator's entity "
            f"{ids[rows.argmin()]!r}. Fit on a graph that has all of its entities."
        )
    return {name: own[rows] for name, own in features.items()}
