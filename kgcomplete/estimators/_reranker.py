"""The meta-estimator that re-ranks a first stage's shortlists with evidence."""

import os
from dataclasses import asdict
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.frozen import FrozenEstimator

from .._parameters import check_integer, check_parameter
from .._persistence import public
from ..calibration import fit_calibration, score_held_out
from ..evidence import Context, Evidence, ReferenceTables, check_kinds, list_default_kinds
from ..graph import GraphDelta
from ..models.reranker import (
    BlendedScorer,
    RerankerScorer,
    choose_second_weight,
    fit_rankers,
    fit_triple_classifier,
)
from ..ranking import Scorer
from ..training import (
    FitContext,
    FitOptions,
    LabelledGraph,
    ValidationSplit,
    index_untrained,
)
from ._assessment import assess_scorers
from ._base import GraphCompleter
from ._conv_transe import ConvTransE
from ._cross_fitting import fit_first_stages
from ._unwrapping import get_final_estimator

type Stages = list[GraphCompleter]  # the first stage, and any second one of the same facts


def _blend_stages(stages: Stages, second_weight: float) -> Scorer:
    first, *others = (stage.calibrated_scorer for stage in stages)
    return BlendedScorer(first, others[0], second_weight) if others else first


@public
class EvidenceReranker(GraphCompleter):
    """Re-rank ``ConvTransE``'s best candidates with evidence from the graph and its text.

    Small networks learn, on held-out facts, how much paths, rules, similar entities and mentions
    add to the first stage's score. Where they hurt, or few facts vouch for them, it stands alone.
    Given labelled validation rows, a second set of networks may learn the probabilities from them.

    Parameters
    ----------
    estimator : ConvTransE or FrozenEstimator, optional
        The first stage; ``ConvTransE()`` by default. Its ``validation_fraction``, ``distributed``
        and ``verbose`` hold for the whole fit. An ``X_val`` below that fraction is topped up from
        ``X``, since the networks gain from more facts; those from ``X`` are learned last.
        A fitted estimator or pipeline in a ``FrozenEstimator`` is not trained again: the networks
        learn from the facts that it was not trained on, in its own ``X_val`` or in this fit's rows.
    second_estimator : RidgeCompleter, optional
        A first stage beside ``estimator``. The mean of both, with a weight that held-out facts
        choose, gives the shortlist and the base score, and the networks see the scores of each.
    shortlist_size : int, default=256
        How many candidates of a query are re-ranked. The rest keep the first stage's order.
    evidence : list of str, optional
        The kinds of evidence to use. By default, all that suit the graph.
    target_relations : list, optional
        The relations to complete, by id or name. By default the estimator's, or else all.
    missing_ratio : float or "auto", optional
        How many facts the graph misses per known fact. By default the estimator's.
    checkpoint : str or path, optional
        A directory from which a killed fit resumes. By default the estimator's.
    random_state : int, RandomState or None, default=None
        By default the estimator's.

    Attributes
    ----------
    estimator_ : ConvTransE
        The fitted first stage, which also predicts on its own.
    second_estimator_ : RidgeCompleter or None
    second_weight_ : float
        The weight of ``second_estimator_`` in the base score, or 0 without one.
    validation_score_ : float
        The MRR on held-out facts, each ranked by a network that was fitted without it.
    validation_report_ : DataFrame
        That MRR for each relation, with a 95% interval, beside popularity and name matching.
    cold_start_score_ : float
        The MRR of questions about entities that the fit hid whole, or NaN.
    schema_ : Schema
        The declared and the inferred properties of the relations.
    trust_ : float
        The weight of the evidence, from 0 (the first stage alone) to 1.
    evidence_kinds_, evidence_columns_ : list of str
        The kinds of evidence in use, and the values that they give the networks.
    threshold_ : float
        The probability from which ``predict`` says True.
    """

    _learns_from_held_out: ClassVar = True

    estimator_: GraphCompleter
    second_estimator_: GraphCompleter | None
    _state: dict[str, Any]  # the evidence's kinds, columns and state, and the networks by role
    _scorers: dict[str, RerankerScorer]  # built from _state on first use
    _reference_tables: ReferenceTables  # from a file or an earlier model, for the evidence

    def __init__(
        self,
        estimator: GraphCompleter | FrozenEstimator | None = None,
        *,
        second_estimator: GraphCompleter | None = None,
        shortlist_size: int = 256,
        evidence: list[str] | None = None,
        target_relations: Any = None,
        missing_ratio: float | str | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.second_estimator = second_estimator
        self.shortlist_size = shortlist_size
        self.evidence = evidence
        self.target_relations = target_relations
        self.missing_ratio = missing_ratio
        self.checkpoint = checkpoint
        self.random_state = random_state

    @property
    def scorer(self) -> Scorer:
        if self.second_estimator_ is None:
            return self._get_scorer("ranker") or self.estimator_.scorer
        return self._get_scorer("ranker") or _blend_stages(self._stages, self.second_weight_)

    @property
    def _stages(self) -> Stages:
        return [own for own in (self.estimator_, self.second_estimator_) if own is not None]

    @property
    def triple_classifier(self) -> Scorer | None:
        return self._get_scorer("triple_classifier")

    def _get_scorer(self, role: str) -> RerankerScorer | None:
        if role in self._state["networks"] and role not in self._scorers:
            self._scorers[role] = RerankerScorer.from_state(
                self._state["networks"][role],
                _blend_stages(self._stages, self.second_weight_),
                self.evidence_,
                self.graph_,
            )
        return self._scorers.get(role)

    @property
    def trust_(self) -> float:
        """The weight of the evidence."""
        return self._state["networks"].get("ranker", {}).get("residual_weight", 0.0)

    @property
    def reads_descriptions(self) -> bool:
        return self.estimator_.reads_descriptions

    def get_entity_tables(self) -> dict[str, np.ndarray]:
        return self.estimator_.get_entity_tables()

    def _build_evidence(self, context: Context) -> Evidence:
        return Evidence(
            context, self._state["kinds"], self._state["evidence"], self._reference_tables
        )

    @property
    def _is_frozen(self) -> bool:
        return isinstance(self.estimator, FrozenEstimator)

    def _get_first_stage(self) -> GraphCompleter:
        if self._is_frozen:
            return get_final_estimator(self.estimator)
        return ConvTransE() if self.estimator is None else self.estimator

    def get_fit_options(self) -> FitOptions:
        return self._override_options(self._get_first_stage().get_fit_options())

    def check_parameters(self) -> None:
        is_valid = isinstance(self.estimator, GraphCompleter | FrozenEstimator | None)
        check_parameter(
            "estimator", self.estimator, is_valid, "a ConvTransE or RidgeCompleter, frozen or not"
        )
        self._get_first_stage().check_parameters()
        if (second := self.second_estimator) is not None:
            is_valid = isinstance(second, GraphCompleter)
            check_parameter("second_estimator", second, is_valid, "a RidgeCompleter, or None")
            second.check_parameters()
        check_integer("shortlist_size", self.shortlist_size, minimum=2)
        if self.evidence is not None:
            check_kinds(self.evidence)
        super().check_parameters()

    def _split_validation(
        self, inputs: list[LabelledGraph], random: np.random.RandomState
    ) -> list[ValidationSplit]:
        if self._is_frozen:
            targets = self.get_fit_options().target_relations
            return [index_untrained(self._get_first_stage().graph_, inputs, targets, random)]
        return super()._split_validation(inputs, random)

    def fit_split(self, split: ValidationSplit, context: FitContext) -> None:
        self._fit_stages([split], context)

    def _fit_splits(self, splits: list[ValidationSplit], context: FitContext) -> None:
        if finished := self._fit_stages(splits, context):
            self._evidence = None
            self._set_stages(finished, self._state)
        else:
            self.finish_fit(splits[-1])

    def _fit_stages(self, splits: list[ValidationSplit], context: FitContext) -> Stages:
        """Fit on the splits, keep the last one's first stages, and return any finished ones."""
        fits: list[tuple[list[GraphCompleter], GraphCompleter | None]]
        if self._is_frozen:
            fits = [([self._get_first_stage().replace_held_out(splits[0].graph)], None)]
        else:
            fits = [fit_first_stages(self._get_first_stage(), splits, context)]
        if self.second_estimator is not None:
            fits.append(fit_first_stages(self.second_estimator, splits, context.for_fold("second")))
        for index, (models, final) in enumerate(fits):
            folds = [(model.scorer, split) for model, split in zip(models, splits, strict=True)]
            assessment = context.run_stage(
                f"calibration-{index}", partial(assess_scorers, folds, context.options)
            )
            for model in [*models, final] if final else models:
                model.set_assessment(assessment)
        stages = [list(own) for own in zip(*(models for models, _ in fits), strict=True)]
        result = context.run_stage(
            "re-ranker", partial(self._fit_networks, stages, splits, context.options)
        )
        self._set_stages(stages[-1], result["state"])
        self.set_assessment(result)
        return [final for _, final in fits if final]

    def _fit_networks(
        self,
        stages: list[Stages],
        splits: list[ValidationSplit],
        options: FitOptions,
        random: np.random.RandomState,
    ) -> dict[str, Any]:
        context, kinds = stages[-1][0].build_context(), self.evidence
        if kinds is None:
            kinds = list_default_kinds(context, include_trained=True)
        self._evidence = evidence = Evidence(context, kinds)
        second_weight = 0.0
        if self.second_estimator is not None:
            pairs = [
                (first.calibrated_scorer, second.calibrated_scorer) for first, second in stages
            ]
            second_weight = choose_second_weight(pairs, splits)
        state = {
            "kinds": evidence.kinds,
            "columns": evidence.columns,
            "evidence": evidence.to_state(),
            "second_weight": second_weight,
        }
        # One fold's trained weights know the facts that the other folds hold out.
        shared_state = evidence.to_state(include_trained=False)
        evidences = [Evidence(own[0].build_context(), kinds, shared_state) for own in stages[:-1]]
        blends = [_blend_stages(own, second_weight) for own in stages]
        rankers = [
            RerankerScorer(blend, own, split.graph, self.shortlist_size, cross_fitted=True)
            for blend, own, split in zip(blends, [*evidences, evidence], splits, strict=True)
        ]
        result, networks = stages[-1][0].get_assessment(), {}
        if len(splits[-1].target_triples) > 1:
            fit_rankers(rankers, splits, options)
            if rankers[-1].residual_weight or rankers[-1].cold_start_residual_weight:
                networks["ranker"] = rankers[-1]
            if splits[-1].is_labelled and (
                classifier := fit_triple_classifier(rankers[-1], splits[-1], random)
            ):
                networks["triple_classifier"] = classifier
        if networks or second_weight:
            folds = list(zip(rankers if "ranker" in networks else blends, splits, strict=True))
            classifier = networks.get("triple_classifier")
            calibration, threshold = fit_calibration(
                [(classifier, splits[-1])] if classifier else folds, options.missing_ratio, random
            )
            result |= {"calibration": asdict(calibration), "threshold": threshold}
            if "ranker" in networks or second_weight:
                result |= score_held_out(
                    [(calibration.adjust_scorer(own, split.graph), split) for own, split in folds]
                )
        return result | {
            "state": state | {"networks": {role: own.to_state() for role, own in networks.items()}}
        }

    def finish_fit(self, split: ValidationSplit) -> None:
        if len(split.internal_validation_triples):
            self._evidence = None
        for stage in self._stages[self._is_frozen :]:
            stage.finish_fit(split)
        self._set_stages(self._stages, self._state)

    def _fit_delta(self, previous: Self, delta: GraphDelta, context: FitContext) -> None:
        stages = [stage.apply_delta(delta, context.options) for stage in previous._stages]
        self._set_stages(stages, previous._state)
        if delta.adds_only_entities and delta.graph.n_reference_entities is not None:
            self._reference_tables = previous._get_reference_tables()

    def _get_reference_tables(self) -> ReferenceTables:
        if self._reference_tables or not self._state["networks"]:
            return self._reference_tables
        return self.evidence_.reference_tables

    def _set_stages(self, stages: Stages, state: dict[str, Any]) -> None:
        self.estimator_, self.graph_ = stages[0], stages[0].graph_
        self.second_estimator_ = stages[1] if stages[1:] else None
        self.evidence_kinds_, self.evidence_columns_ = state["kinds"], state["columns"]
        self.second_weight_, self._state, self._scorers = state["second_weight"], state, {}
        self._reference_tables = {}

    def _export_model(self) -> dict[str, Any]:
        tables = self._get_reference_tables()
        return {"stages": self._stages, "state": self._state, "reference_tables": tables}

    def _import_model(self, state: dict[str, Any]) -> None:
        self._set_stages(state["stages"], state["state"])
        self._reference_tables = state.get("reference_tables", {})

    def _export_state(self) -> dict[str, Any]:
        state = super()._export_state()
        state["is_frozen"] = self._is_frozen
        if isinstance(
            self.estimator, FrozenEstimator
        ):  # its state depends on scikit-learn's version
            state["parameters"]["estimator"] = self.estimator.estimator
        return state

    def _import_state(self, state: dict[str, Any]) -> None:
        super()._import_state(state)
        if state["is_frozen"]:
            self.estimator = FrozenEstimator(self.estimator)
