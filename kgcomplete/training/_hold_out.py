"""The facts that a fit holds out of its own graph, so that they look like the missing ones."""

from dataclasses import replace

import numpy as np

from ..graph import (
    find_mirror_relations,
    find_type_statements,
    group_mirrored_triples,
    hold_out,
)
from ._hierarchies import list_hierarchies, replace_parents
from ._validation import NO_TRIPLES, ValidationSplit

MIN_HELD_OUT = 20  # fewer facts cannot tell a better epoch from a worse one
_N_FOLDS = 5
# Below these numbers of target facts, one hold-out is too small to learn from.
_MAX_CROSS_FITTED_FACTS, _MAX_CROSS_FITTED_TARGET_FACTS = 1000, 2000
_MAX_CROSS_FITTED_ENTITIES = 100_000  # each fold holds a model
_HIDDEN_FACT_RATIO = 0.5  # facts of hidden entities, per fact of the usual hold-out
_MAX_REMOVABLE_FRACTION = 0.25  # of the facts whose entities have another; a tree has few
_REPLACED_LINK_RATIO = 0.5  # the same for the links of a hierarchy that get another parent
_MAX_HIDDEN_DEGREE_QUANTILE = 0.9  # a new entity is rarely a hub, and a hub is costly to hide


def hold_out_facts(
    split: ValidationSplit,
    fraction: float | str,
    random: np.random.RandomState,
    *,
    hides_entities: bool,
    cross_fits: bool,
) -> list[ValidationSplit]:
    """Return one split with a ``fraction`` of the target facts held out, or folds of all of them.

    The facts of ``X_val`` count towards that fraction.
    """
    sampler, graph = _Sampler(split, random), split.graph
    n_eligible, n_rows = int(sampler.is_eligible.sum()), len(sampler.rows)
    has_targets = graph.target_relations is not None
    if isinstance(fraction, str):
        size = np.clip(0.05 * n_rows, min(0.1 * n_rows, 10_000), 20_000)
        size = min(size, n_eligible / _N_FOLDS)
    else:
        size = fraction * n_eligible
    if (
        cross_fits
        and fraction == "auto"
        and (n_eligible if has_targets else size) >= MIN_HELD_OUT
        and n_eligible
        < (_MAX_CROSS_FITTED_TARGET_FACTS if has_targets else _MAX_CROSS_FITTED_FACTS)
        and len(graph.entities) <= _MAX_CROSS_FITTED_ENTITIES
        and not len(graph.validation_triples)
        and sampler.truth.all()
    ):
        # Where the folds share one model of the other relations, it must have all entities.
        n_hidden = 0 if shares_model(split) or not hides_entities else _HIDDEN_FACT_RATIO * size
        folds = [sampler.draw(n_rows, n_hidden, mask) for mask in sampler.generate_folds()]
        folds = [replace(fold, is_fold=True) for fold in folds if len(fold.warm_triples) > 1]
        if len(folds) > 1 and sum(len(fold.warm_triples) for fold in folds) >= MIN_HELD_OUT:
            return folds
    n_hidden, n_warm = 0.0, size
    if hides_entities:
        # An entity's only fact can be missing only together with the entity.
        degrees = graph.fact_index.degrees[sampler.rows[sampler.is_eligible][:, ::2]]
        n_removable = (degrees.min(axis=1) > 1).sum()
        n_warm = min(size, max(_MAX_REMOVABLE_FRACTION * n_removable, 2 * MIN_HELD_OUT))
        n_hidden = _HIDDEN_FACT_RATIO * size + size - n_warm
    n_warm -= len(graph.select_targets(graph.validation_triples))
    is_drawable = sampler.is_eligible.copy()
    for hierarchy in sampler.hierarchies:
        is_drawable[hierarchy.find_only_links()] = False
    n_warm = min(n_warm, is_drawable.sum() / 2) if sampler.hierarchies else n_warm
    drawn = sampler.draw(
        round(n_warm) * (n_warm >= MIN_HELD_OUT), n_hidden * (n_hidden >= MIN_HELD_OUT), is_drawable
    )
    drawn = replace_parents(drawn, _REPLACED_LINK_RATIO * size / max(n_eligible, 1), random)
    return [drawn if len(drawn.internal_validation_triples) >= MIN_HELD_OUT else split]


def shares_model(split: ValidationSplit) -> bool:
    """Return whether the target facts are so few that folds can share a model of the others."""
    facts = split.build_final_graph().train_triples
    return len(split.graph.select_targets(facts)) <= len(facts) / _N_FOLDS


def confirm_schema(splits: list[ValidationSplit]) -> list[ValidationSplit]:
    """Return the splits with the inferred items enforced that cost no held-out fact."""
    refuted = set().union(
        *(s.constraints.find_refuted_items(s.graph.validation_triples) for s in splits)
    )
    held_out = np.concatenate([split.graph.validation_triples for split in splits])
    if not (items := splits[0].constraints.find_confirmed_items(held_out, refuted)):
        return splits
    metadata = replace(splits[0].graph.metadata, enforced_items=items)
    return [replace(split, graph=replace(split.graph, metadata=metadata)) for split in splits]


class _Sampler:
    """Draws hold-outs from a split's training triples, and from its false rows if they are many."""

    def __init__(self, split: ValidationSplit, random: np.random.RandomState) -> None:
        self.split, self.random, graph = split, random, split.graph
        facts, negatives = graph.train_triples, graph.negative_triples
        # False rows are held out too where they are a class of their own. A curator's few
        # rejections are no sample of anything, and must not define the probabilities.
        n_targets = len(graph.select_targets(facts))
        negatives = graph.select_targets(negatives)
        is_labelled = not len(graph.validation_triples) and len(negatives) >= n_targets / 4
        self.rows = np.concatenate([facts, negatives if is_labelled else NO_TRIPLES])
        self.truth = np.arange(len(self.rows)) < len(facts)
        declared = graph.metadata.declared_schema.find_mirror_pairs(graph.relations.ids)
        self.mirrors = find_mirror_relations(facts, len(graph.relations), declared)
        self.hierarchies = list_hierarchies(split)
        self.is_eligible = graph.is_target[self.rows[:, 1]] & ~find_type_statements(
            self.rows, graph.entities.ids, graph.metadata.types
        )

    def generate_folds(self) -> list[np.ndarray]:
        """Return a mask of the eligible rows for each fold."""
        groups = group_mirrored_triples(self.rows, self.mirrors)
        eligible_groups = self.random.permutation(np.unique(groups[self.is_eligible]))
        return [
            np.isin(groups, eligible_groups[fold::_N_FOLDS]) & self.is_eligible
            for fold in range(_N_FOLDS)
        ]

    def draw(self, size: int, n_hidden_facts: float, is_eligible: np.ndarray) -> ValidationSplit:
        """Hide entities with about ``n_hidden_facts`` target facts, then hold out ``size`` rows."""
        is_hidden = self._hide_entities(n_hidden_facts)[self.rows[:, ::2]].any(axis=1)
        is_held = is_hidden & self.truth
        if size:
            rest = self.rows[~is_hidden], self.truth[~is_hidden]
            is_held[~is_hidden] = hold_out(
                *rest, size, self.random, self.mirrors, is_eligible[~is_hidden]
            )
        split = self._build_split(is_held)
        # A fact that follows from the others is never missing.
        rows = np.flatnonzero(is_held & self.truth & ~is_hidden)
        if (is_redundant := split.constraints.find_redundant(self.rows[rows])).any():
            is_held[rows[is_redundant]] = False
            return self._build_split(is_held)
        return split

    def _build_split(self, is_held: np.ndarray) -> ValidationSplit:
        split, internal = self.split, self.random.permutation(self.rows[is_held & self.truth])
        held_out = np.concatenate([internal, split.external_validation_triples])
        train, negatives = self.rows[~is_held & self.truth], self.rows[is_held & ~self.truth]
        return replace(
            split,
            graph=replace(split.graph, train_triples=train, validation_triples=held_out),
            internal_validation_triples=internal,
            validation_negatives=np.concatenate([split.validation_negatives, negatives]),
        )

    def _hide_entities(self, n_facts: float) -> np.ndarray:
        """Mark random entities, without which every other entity and relation keeps a fact."""
        degrees, facts = self.split.graph.fact_index.degrees, self.rows[self.truth]
        is_hidden = np.zeros(len(degrees), bool)
        if not n_facts:
            return is_hidden
        ends = facts[:, ::2]
        counts = np.bincount(
            self.rows[self.truth & self.is_eligible][:, ::2].ravel(), minlength=len(degrees)
        )
        is_candidate = (counts > 0) & (
            degrees <= np.quantile(degrees[counts > 0], _MAX_HIDDEN_DEGREE_QUANTILE)
        )
        is_candidate[ends[degrees[ends[:, ::-1]] == 1]] = False
        keys, candidates = self.random.random_sample(len(degrees)), np.flatnonzero(is_candidate)
        for hierarchy in self.hierarchies:
            hierarchy.group_siblings(keys, self.random)
        order = candidates[np.argsort(keys[candidates], kind="stable")]
        is_hidden[order[counts[order].cumsum() - counts[order] / 2 < n_facts]] = True
        kept = facts[~is_hidden[ends].any(axis=1)]
        is_orphan = ~is_hidden & (np.bincount(kept[:, ::2].ravel(), minlength=len(degrees)) == 0)
        is_hidden[ends[is_orphan[ends].any(axis=1) | ~np.isin(facts[:, 1], kept[:, 1])]] = False
        return is_hidden
