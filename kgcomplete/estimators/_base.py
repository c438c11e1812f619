"""The protocol of an estimator, the course of a fit, and its saved state."""

import copy
import os
from abc import abstractmethod
from dataclasses import asdict, fields, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from .._devices import isolate_rng, resolve_device
from .._parameters import allow, check_constraints, check_directory, check_fraction, check_positive
from .._persistence import Saved
from ..calibration import REPORT_COLUMNS, Calibration, ValidationReport
from ..decisions import Changes, Correction, DecisionLog, find_rows
from ..evidence import Context, Evidence
from ..graph import (
    GraphDelta,
    IndexedGraph,
    KnowledgeGraph,
    as_graph,
)
from ..schema import drop_refuted_items
from ..training import (
    FitContext,
    FitOptions,
    LabelledGraph,
    ValidationSplit,
    confirm_schema,
    hold_out_facts,
    index_inputs,
    start_fit,
)
from ._assessment import Assessment, assess_scorers
from ._context import build_graph_context
from ._predictor import GraphPredictor, check_sample_weight

_OPTION_CONSTRAINTS = {
    "missing_ratio": allow(check_positive, "auto"),
    "validation_fraction": allow(check_fraction, "auto"),
    "checkpoint": check_directory,
}
_INTERMEDIATE_FEATURES = ("text", "parse")  # read by later steps, and not by estimators


class GraphCompleter(Saved, GraphPredictor):
    """The base of every estimator, and all that a meta-estimator may ask of one.

    A subclass writes the abstract methods, in which it sets ``graph_``. The public members of this
    class are the protocol.
    """

    __metadata_request__fit: ClassVar = {"X_val": True, "y_val": True, "sample_weight": True}
    # Such an estimator gains from more held-out facts than X_val has, and from cross-fitting.
    _learns_from_held_out: ClassVar = False

    validation_score_: float
    cold_start_score_: float
    changes_: Changes  # only of a model that update returned
    _report_rows: list[list[Any]]
    _evidence: Evidence | None = None

    @abstractmethod
    def fit_split(self, split: ValidationSplit, context: FitContext) -> None:
        """Fit without the validation triples."""

    @abstractmethod
    def finish_fit(self, split: ValidationSplit) -> None:
        """Learn the internal validation triples, and free what only training needs."""

    @abstractmethod
    def _fit_delta(self, previous: Self, delta: GraphDelta, context: FitContext) -> None:
        """Take the weights of ``previous``, and learn the changes."""

    @abstractmethod
    def _export_model(self) -> dict[str, Any]:
        """Return what was fitted, as builtins, arrays and public objects."""

    @abstractmethod
    def _import_model(self, state: dict[str, Any]) -> None:
        """Invert ``_export_model``."""

    def check_parameters(self) -> None:
        """Raise for the first parameter that is invalid."""
        check_constraints(vars(self.get_fit_options()), _OPTION_CONSTRAINTS)

    def get_fit_options(self) -> FitOptions:
        """Return the parameters that hold for a whole fit."""
        return self._override_options(FitOptions())

    def _override_options(self, options: FitOptions) -> FitOptions:
        own = {field.name: getattr(self, field.name, None) for field in fields(options)}
        return replace(options, **{name: value for name, value in own.items() if value is not None})

    def get_entity_tables(self) -> dict[str, np.ndarray]:
        """Return the tables of vectors that evidence compares entities by."""
        return {}

    @property
    def evidence_(self) -> Evidence:
        """The evidence over the model's facts, which is built at its first use."""
        if self._evidence is None:
            self._evidence = self._build_evidence(self.build_context())
        return self._evidence

    def build_context(self) -> Context:
        """Return what evidence is drawn from."""
        return build_graph_context(self.constraints, self.get_entity_tables())

    def _build_evidence(self, context: Context) -> Evidence:
        return Evidence(context)

    @property
    def validation_report_(self) -> pd.DataFrame:
        """The held-out MRR of each relation with a 95% interval, beside trivial baselines."""
        check_is_fitted(self)
        report = pd.DataFrame(self._report_rows, columns=REPORT_COLUMNS)
        ids = self.graph_.relations.ids[report.pop("relation").to_numpy(int)].rename("relation")
        report = report.set_axis(ids).sort_values("n", ascending=False, kind="stable")
        return ValidationReport(report)

    def fit(
        self, X: Any, y: Any = None, X_val: Any = None, y_val: Any = None, sample_weight: Any = None
    ) -> Self:
        """Fit the model to a graph.

        Parameters
        ----------
        X : KnowledgeGraph, or list, array or DataFrame of triples
        y : array of shape (n_triples,), optional
            Whether each row is true. It overrides the graph's labels.
        X_val : KnowledgeGraph or triples, optional
            Held-out rows for stopping, re-ranking and calibration. Its facts count as known, and
            are never evidence. Without it, the model holds out its own, and learns them last.
        y_val : array of shape (n_validation_triples,), optional
        sample_weight : array of shape (n_triples,), optional
            How much each row counts. It multiplies the graph's weights.
        """
        self.check_parameters()
        if X_val is None and y_val is not None:
            raise ValueError("y_val was given without X_val.")
        options, graph = (
            self.get_fit_options(),
            as_graph(X, keep_rows=y is not None or sample_weight is not None),
        )
        if sample_weight is not None:
            graph = copy.copy(graph)
            weights = check_sample_weight(sample_weight, len(graph))
            graph.weights = weights if graph.weights is None else weights * graph.weights
        inputs = [(graph, y)] if X_val is None else [(graph, y), (as_graph(X_val), y_val)]
        with isolate_rng(resolve_device(options.device)):
            context = start_fit(self, options, inputs, list_model_features(graph))
            random = np.random.RandomState(context.advance_seed())
            splits = confirm_schema(self._split_validation(inputs, random))
            try:
                self._evidence = None
                self.__dict__.pop("changes_", None)
                self._decision_log, self._correction = DecisionLog(), None
                self._fit_splits(splits, context)
                self.set_decisions(DecisionLog.from_false_rows(_select_rejections(splits[-1])))
            except BaseException:
                self.__dict__.pop("threshold_", None)  # half a model must not pass as fitted
                raise
        if context.checkpoint:
            context.checkpoint.remove()
        return self

    def _split_validation(
        self, inputs: list[LabelledGraph], random: np.random.RandomState
    ) -> list[ValidationSplit]:
        options = self.get_fit_options()
        split = index_inputs(inputs, options.target_relations, random)
        if len(split.target_triples) and not self._learns_from_held_out:
            return [split]
        source = split.source
        has_text = (
            list_model_features(source) or source.entities["description"].any() or len(source.types)
        )
        return hold_out_facts(
            split,
            options.validation_fraction,
            random,
            hides_entities=bool(has_text),
            cross_fits=self._learns_from_held_out,
        )

    def _fit_splits(self, splits: list[ValidationSplit], context: FitContext) -> None:
        (split,) = splits
        self.fit_split(split, context)
        self.set_assessment(
            context.run_stage(
                "calibration", partial(assess_scorers, [(self.scorer, split)], context.options)
            )
        )
        self.finish_fit(split)

    def get_assessment(self) -> Assessment:
        """Return what held-out facts said of the model, as builtins and arrays."""
        return {
            "calibration": asdict(self.calibration_),
            "threshold": float(self.threshold_),
            "validation_score": float(self.validation_score_),
            "cold_start_score": float(self.cold_start_score_),
            "report": self._report_rows,
        }

    def set_assessment(self, state: Assessment) -> None:
        """Invert ``get_assessment``."""
        self.calibration_, self.threshold_ = Calibration(**state["calibration"]), state["threshold"]
        self.validation_score_, self.cold_start_score_ = (
            state["validation_score"],
            state["cold_start_score"],
        )
        self._report_rows = state["report"]

    def apply_delta(self, delta: GraphDelta, options: FitOptions | None = None) -> Self:
        """Return a new estimator with the changes added, and the same calibration."""
        model, context = clone(self), FitContext(options or self.get_fit_options())
        if self.__sklearn_is_fitted__():
            delta = replace(delta, graph=drop_refuted_items(delta.graph, delta.new_facts))
        with isolate_rng(context.device):
            model._fit_delta(self, delta, context)
        if self.__sklearn_is_fitted__():
            model.set_assessment(self.get_assessment())
            model.calibration_ = self.calibration_.add_relations(len(delta.graph.relations))
            model._decision_log, model._correction = self._decision_log, self._correction
        return model

    def replace_held_out(self, graph: IndexedGraph) -> Self:
        """Return a shallow copy that knows a graph with the same training triples."""
        model = object.__new__(type(self))
        model.__dict__.update(vars(self), graph_=graph)
        return model

    def _export_state(self) -> dict[str, Any]:
        parameters = self.get_params(deep=False)
        if isinstance(parameters.get("checkpoint"), os.PathLike):  # a PosixPath fails on Windows
            parameters["checkpoint"] = os.fspath(parameters["checkpoint"])
        state = {"parameters": parameters, "requests": {}}
        if "_metadata_request" in vars(self):
            routing = self.get_metadata_routing()
            state["requests"] = {"fit": routing.fit.requests, "score": routing.score.requests}
        if self.__sklearn_is_fitted__():
            state |= {**self.get_assessment(), "model": self._export_model()}
            state["decisions"] = dict(vars(self.decision_log))
            state["correction"] = self._correction and dict(vars(self._correction))
            state["changes"] = asdict(self.changes_) if hasattr(self, "changes_") else None
        return state

    def _import_state(self, state: dict[str, Any]) -> None:
        type(self).__init__(self, **state["parameters"])
        with config_context(enable_metadata_routing=True):
            for method, requests in state["requests"].items():
                getattr(self, f"set_{method}_request")(**requests)
        if "model" in state:
            self.set_assessment(state)
            with isolate_rng():  # building a module draws initial weights
                self._import_model(state["model"])
            self._decision_log = DecisionLog(**state["decisions"])
            self._correction = state["correction"] and Correction(**state["correction"])
            if state["changes"]:
                self.changes_ = Changes(**state["changes"])


def _select_rejections(split: ValidationSplit) -> np.ndarray:
    """Return the false rows of ``X``, unless labelled rows define the probabilities already."""
    negatives = split.graph.negative_triples
    return negatives[
        (find_rows(split.validation_negatives, negatives) < 0) & (not split.is_labelled)
    ]


def list_model_features(graph: KnowledgeGraph) -> list[str]:
    """Return the names of the features that an estimator reads."""
    return [name for name in graph.features if name not in _INTERMEDIATE_FEATURES]
