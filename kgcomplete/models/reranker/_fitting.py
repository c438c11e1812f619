"""Fitting the re-ranker's networks to held-out facts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor

from ..._progress import progress_bar
from ...graph import encode_reciprocal
from ...nn import EvidenceNet, Examples, train_classifier, train_ranker
from ...ranking import rank_among_negatives
from ...training import FitOptions, ValidationSplit
from ._candidates import CandidateLists, build_candidate_lists
from ._scorer import N_FOLDS, RerankerScorer, assign_folds

_CLASSIFIER_BASE_SCORE_WEIGHT = 0.25
_MIN_SELECTION_RANKS = 400
_MIN_COLD_START_RANKS = 40
_RESIDUAL_WEIGHTS = (0.25, 0.5, 1.0)


def fit_rankers(
    scorers: list[RerankerScorer], splits: list[ValidationSplit], options: FitOptions
) -> None:
    """Give the splits' scorers the same networks, one per fold of the facts, and their weights."""
    lists, nets = build_candidate_lists(scorers, splits, options), []
    with progress_bar("Weighing evidence", N_FOLDS, "fold", options.verbose) as bar:
        for fold in range(N_FOLDS):
            nets.append(fit_net(lists, fold, len(splits[0].graph.relations)))
            bar.update()
    # Entities without facts have a weight of their own, so they are no negatives in this choice.
    warm = lists.examples._replace(false=lists.examples.false & ~lists.is_cold_start)
    weight = _choose_residual_weight(nets, lists._replace(examples=warm), lists.is_selection)
    if (answers := lists.is_cold_start & lists.examples.true).sum() >= _MIN_COLD_START_RANKS:
        cold_start_weight = _choose_residual_weight(nets, lists, answers)
    else:
        cold_start_weight = min(weight, _RESIDUAL_WEIGHTS[0])
    for scorer in scorers:
        scorer.nets, scorer.residual_weight = nets, weight
        scorer.cold_start_residual_weight = cold_start_weight


def fit_net(lists: CandidateLists, fold: int, n_relations: int) -> EvidenceNet:
    """Return a network fitted on the answers of every fold but this one.

    This fold's answers are negatives, as facts that are really missing are. Leaving them out
    would inflate every cross-fitted figure.
    """
    examples, own = lists.examples, lists.folds == fold
    net = EvidenceNet(examples.evidence.shape[2], n_relations)
    true = examples.true & ~own
    used = (true.any(dim=1) | ~own.any(dim=1)).nonzero()[:, 0]
    base = examples.base + lists.log_weights * ~true
    examples = examples._replace(base=base, true=true, false=examples.false | own)
    train_ranker(net, examples, lists.sampling_weights, used)
    return net


def fit_triple_classifier(
    ranker: RerankerScorer, split: ValidationSplit, random: np.random.RandomState
) -> RerankerScorer | None:
    """Return a scorer that classifies labelled rows, if it does so better than ``ranker``.

    False rows that someone chose differ from typical candidates in ways that ranking ignores.
    """
    (labelled, is_true), graph = split.get_labelled_triples(), split.graph
    # Relation-corrupted triples constrain the classifier where there is no labelled row.
    corrupted = labelled[is_true][: len(labelled) // 3].copy()
    corrupted[:, 1] = random.randint(len(graph.relations), size=len(corrupted))
    triples = np.concatenate([labelled, corrupted])
    directed = encode_reciprocal(triples)
    truth = np.append(is_true, graph.known_index.contains(directed[len(labelled) :]))
    true, folds = torch.from_numpy(truth[:, None]), torch.from_numpy(assign_folds(directed))
    classifier = replace(
        ranker,
        nets=[],
        residual_weight=1.0,
        cold_start_residual_weight=1.0,
        base_score_weight=_CLASSIFIER_BASE_SCORE_WEIGHT,
    )
    base, columns = classifier.compute_inputs(directed)
    columns, base = classifier.standardise(columns), classifier.base_score_weight * base
    examples = Examples(
        columns[:, None], torch.from_numpy(triples[:, 1]), base[:, None], true, ~true
    )
    for fold in range(N_FOLDS):
        classifier.nets.append(EvidenceNet(columns.shape[1], len(graph.relations)))
        train_classifier(classifier.nets[-1], Examples(*(part[folds != fold] for part in examples)))

    def compute_auc(scorer: RerankerScorer) -> float:
        scores = replace(scorer, cross_fitted=True).score_triples(directed[: len(labelled)])
        return roc_auc_score(is_true, scores)

    return classifier if compute_auc(classifier) > compute_auc(ranker) else None


@torch.no_grad()
def compute_reciprocal_ranks(
    net: EvidenceNet, lists: CandidateLists, answers: Tensor, residual_weights: Sequence[float]
) -> Tensor:
    """Return the reciprocal rank of each marked answer within its list, in a row per weight."""
    ranks = [np.empty((len(residual_weights), 0))]
    for block in answers.nonzero().split(64) if answers.any() else ():
        rows, columns = block.unbind(1)
        batch, indices = lists.examples.select(rows), np.arange(len(rows))
        weights = torch.tensor(residual_weights)[:, None, None]
        scores = batch.base + weights * batch.compute_residuals(net)
        own, negatives = scores[:, indices, columns], scores.masked_fill(~batch.false, -torch.inf)
        pairs = zip(negatives, own, strict=True)
        ranks.append(np.stack([rank_among_negatives(rest, indices, one) for rest, one in pairs]))
    return torch.from_numpy(1 / np.hstack(ranks))


def _choose_residual_weight(
    nets: list[EvidenceNet], lists: CandidateLists, answers: Tensor
) -> float:
    """Return the weight that gains most on the marked answers, less one standard error."""
    ranks = torch.hstack(
        [
            compute_reciprocal_ranks(
                net, lists, answers & (lists.folds == fold), (0.0, *_RESIDUAL_WEIGHTS)
            )
            for fold, net in enumerate(nets)
        ]
    )
    gain = ranks[1:] - ranks[0]
    if gain.shape[1] < 2:
        return 0.0
    mean, error = gain.mean(dim=1), gain.std(dim=1) / gain.shape[1] ** 0.5
    lower_bound = mean - error
    # Of weights that the facts cannot tell apart, the one that the networks were fitted for wins.
    # Their mean, which predicts, is also less noisy than the single networks that rank here.
    deficit = gain[lower_bound.argmax()] - gain
    is_near_best = deficit.mean(dim=1) <= 2 * deficit.std(dim=1) / gain.shape[1] ** 0.5
    is_near_best &= lower_bound > 0
    if is_near_best.any():
        return _RESIDUAL_WEIGHTS[int(is_near_best.nonzero().max())]
    # Where missing facts fill the top of a list, noise hides a small gain. Networks with enough
    # to learn from then get half the weight, unless that clearly hurts.
    is_harmless = gain.shape[1] >= _MIN_SELECTION_RANKS and mean[1] + error[1] > 0
    return _RESIDUAL_WEIGHTS[1] if is_harmless else 0.0
