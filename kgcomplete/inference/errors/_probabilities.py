"""Each known fact's chance of being wrong, from models that were not trained on it."""

from dataclasses import replace

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from ..._progress import progress_bar
from ...estimators import build_graph_context
from ...evidence import Evidence
from ...graph import (
    FactIndex,
    IndexedGraph,
    decode_reciprocal,
    find_mirror_relations,
    group_mirrored_triples,
    unique_rows,
)
from ...schema import Constraints
from ._corruption import Kind, corrupt_facts, orient_triples
from ._mixture import PRIOR_ERROR_RATE, compute_posteriors, compute_prior_rates

# By the most facts. A fact loses the evidence in its own fold, and each fold takes time.
_N_FOLDS = {5000: 20, 100_000: 10, np.inf: 6}
_MIN_CORRUPTIONS, _MAX_CORRUPTIONS, _MAX_TRAINING_FACTS = 2000, 60_000, 25_000
_MIN_CLASS_SIZE = 10
_LINEAR_WEIGHT = 0.75  # trees also learn the errors among the facts, and flatten their scores
_EXCEPTION_RATIO = 0.25  # true facts that look like errors, for each error


def compute_error_probabilities(graph: IndexedGraph, facts: FactIndex, verbose: bool) -> np.ndarray:
    """Return the chance that each of ``facts.triples`` is wrong."""
    random = np.random.default_rng(0)
    rows, folds, kinds = _draw_rows(graph, facts, random)
    is_fact = kinds == Kind.FACT
    prior_rates = {
        Kind.SAME_ROLE: compute_prior_rates(facts),
        Kind.NEW_ROLE: np.full(facts.n_relations, PRIOR_ERROR_RATE),  # a wrong id, in any row
    }
    probabilities = prior_rates[Kind.SAME_ROLE][rows[is_fact, 1]]
    # One classifier for both kinds would spend itself on the easier one.
    learnable = [
        kind
        for kind in prior_rates
        if all(
            np.bincount(folds[mask] % 2, minlength=2).min() >= _MIN_CLASS_SIZE
            for mask in (is_fact, kinds == kind)
        )
    ]
    if learnable:
        columns = _compute_columns(graph, orient_triples(rows, facts), folds, is_fact, verbose)
        posteriors = []
        for kind in learnable:
            own = is_fact | (kinds == kind)
            scores = _score_crosswise(columns[own], ~is_fact[own], folds[own] % 2 == 0, random)
            posteriors.append(
                compute_posteriors(scores, rows[own, 1], ~is_fact[own], prior_rates[kind])
            )
        probabilities = np.max(posteriors, axis=0)
    return probabilities / (1 + _EXCEPTION_RATIO * probabilities)


def _draw_rows(
    graph: IndexedGraph, facts: FactIndex, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the facts and then corruptions of them, with each row's fold and ``Kind``."""
    triples = facts.triples
    n_folds = next(count for limit, count in _N_FOLDS.items() if len(triples) <= limit)
    declared = graph.metadata.declared_schema.find_mirror_pairs(graph.relations.ids)
    mirrors = find_mirror_relations(triples, facts.n_relations, declared)
    groups = group_mirrored_triples(triples, mirrors)  # a mirror would vouch for any error
    folds = random.permutation(groups.max() + 1)[groups] % n_folds

    count = np.clip(2 * len(triples), _MIN_CORRUPTIONS, _MAX_CORRUPTIONS)
    sources = np.resize(random.permutation(len(triples)), count)
    hierarchies = Constraints(graph, facts).get_relations("acyclic")
    corrupted, kinds = corrupt_facts(triples[sources], facts, hierarchies, random)
    # In its source's fold a corruption replaces that fact, and in another it stands beside it.
    is_replacement = random.random(count) < 0.5
    corrupted_folds = np.where(is_replacement, folds[sources], random.choice(folds, count))
    is_new = kinds != Kind.FACT
    return (
        np.concatenate([triples, corrupted[is_new]]),
        np.concatenate([folds, corrupted_folds[is_new]]),
        np.concatenate([np.full(len(triples), Kind.FACT), kinds[is_new]]),
    )


def _compute_columns(
    graph: IndexedGraph, rows: np.ndarray, folds: np.ndarray, is_fact: np.ndarray, verbose: bool
) -> np.ndarray:
    """Return the evidence of each directed row and of its best rival, from the other folds."""
    columns, evidence_kinds = np.empty(0), None
    with progress_bar("Checking facts", len(rows), "triple", verbose) as bar:
        for fold in np.unique(folds):
            is_own = folds == fold
            others = replace(graph, train_triples=decode_reciprocal(rows[is_fact & ~is_own]))
            # The model's vectors were trained on the fold, so they are left out.
            context = build_graph_context(Constraints(others, others.fact_index), {})
            evidence = Evidence(context, evidence_kinds)
            if evidence_kinds is None:
                evidence_kinds = evidence.kinds
                columns = np.empty((len(rows), 2 * len(evidence.columns)), np.float32)
            columns[is_own] = np.hstack(
                [evidence.score(rows[is_own]), _score_rivals(evidence, rows[is_own])]
            )
            bar.update(int(is_own.sum()))
    return columns


def _score_rivals(evidence: Evidence, directed_triples: np.ndarray) -> np.ndarray:
    """Return the evidence of each query's best other new answer, or zeros where it has none.

    It tells a fact that the graph contradicts from one that it is silent on.
    """
    queries, copies = unique_rows(directed_triples[:, :2])
    first, second = evidence.propose(queries, 2)[copies].T
    answers = np.where(first == directed_triples[:, 2], second, first)
    columns = np.zeros((len(answers), len(evidence.columns)), np.float32)
    columns[answers >= 0] = evidence.score(
        np.column_stack([queries[copies], answers])[answers >= 0]
    )
    return columns


def _score_crosswise(
    columns: np.ndarray, is_corrupted: np.ndarray, is_first: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Score each half of the rows by classifiers that were fitted to the other half."""
    scores = np.empty(len(columns))
    for is_scored in (is_first, ~is_first):
        facts = random.permutation(np.flatnonzero(~is_scored & ~is_corrupted))[:_MAX_TRAINING_FACTS]
        corrupted = columns[~is_scored & is_corrupted]
        scores[is_scored] = _compute_log_ratios(columns[facts], corrupted, columns[is_scored])
    return scores


def _compute_log_ratios(facts: np.ndarray, corrupted: np.ndarray, scored: np.ndarray) -> np.ndarray:
    """Return the log of how much commoner each scored row is among errors than among facts."""
    inputs = np.concatenate([facts, corrupted])
    labels = np.arange(len(inputs)) >= len(facts)
    # A small graph has many corruptions of each fact, which are not as many observations.
    weights = np.where(labels, min(1, len(facts) / len(corrupted)), 1)
    scaler = StandardScaler().fit(inputs)
    linear = LogisticRegression(alpha=30, max_iter=1000, tol=1e-3)
    linear.fit(scaler.transform(inputs), labels, sample_weight=weights)
    trees = HistGradientBoostingClassifier(
        min_samples_leaf=50,
        l2_regularization=30,
        max_features=0.3,
        early_stopping=False,
        random_state=0,
    ).fit(inputs, labels, sample_weight=weights)
    logits = _LINEAR_WEIGHT * linear.decision_function(scaler.transform(scored))
    logits += (1 - _LINEAR_WEIGHT) * trees.decision_function(scored)
    return logits + np.log(len(facts) / weights[labels].sum())
