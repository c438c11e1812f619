"""The shortlists of held-out facts, with their evidence, as training examples."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..._devices import select_dtype
from ..._progress import progress_bar
from ...graph import IndexedGraph, decode_reciprocal, decode_relations
from ...nn import Examples, sample_by_priority
from ...ranking import Block, TypedScorer, generate_shortlists
from ...training import FitOptions, ValidationSplit
from ._scorer import RerankerScorer, assign_folds

_MAX_TRAINING_FACTS = 25_000
# Past this many candidates in all, each list is a sample of its shortlist.
_MAX_CANDIDATES, _MIN_LIST_SIZE = 2**20, 96
_MAX_PROPOSAL_RANK = 32


class CandidateLists(NamedTuple):
    """The shortlists of held-out facts' queries, in which those facts are true."""

    examples: Examples
    folds: Tensor  # of each held-out answer, and -1 for other candidates
    is_selection: Tensor
    is_cold_start: Tensor
    log_weights: Tensor  # of the number of candidates that a sampled one stands for
    sampling_weights: Tensor  # for a further sample


def _select_queries(split: ValidationSplit) -> np.ndarray:
    """Return the held-out facts' queries, and some that have no answer at all.

    A search of the whole graph asks many of those, such as a university's record label. The
    networks must learn that a close link is then no reason to say yes.
    """
    graph, others = split.graph, split.search_queries
    queries = graph.build_index(split.target_triples[:_MAX_TRAINING_FACTS]).queries
    others = others[
        (graph.known_index.counts(others) == 0) & split.find_labelled(others[:, [0, 1, 0]])
    ]
    return np.concatenate(
        [queries, others[torch.randperm(len(others))[: len(queries) // 5].numpy()]]
    )


def _sample_block(block: Block, graph: IndexedGraph, size: int) -> tuple[Block, Tensor, Tensor]:
    """Return ``size`` candidates of each shortlist, their log weights and sampling weights.

    A candidate's chance falls with its rank, and a held-out answer counts as first.
    """
    values, is_proposed = block.values.float().cpu(), block.is_proposed.cpu()
    ranks = (-block.own_logits.float().cpu()).argsort(dim=1).argsort(dim=1)
    ranks = torch.where(is_proposed, ranks.clamp(max=_MAX_PROPOSAL_RANK), ranks)
    is_true = graph.validation_index.contains(block.triples.reshape(-1, 3))
    weights = 1 / (1 + ranks.masked_fill_(torch.from_numpy(is_true).view_as(ranks), 0))
    columns, log_weights = sample_by_priority(weights, size)
    triples = np.take_along_axis(block.triples, columns.numpy()[:, :, None], axis=1)
    sample = block._replace(triples=triples, values=values.gather(1, columns))
    return sample, log_weights, weights.gather(1, columns) * log_weights.exp()


def build_candidate_lists(
    scorers: list[RerankerScorer], splits: list[ValidationSplit], options: FitOptions
) -> CandidateLists:
    """Return the shortlists of all splits, and make their scorers standardise columns alike."""
    queries = [_select_queries(split) for split in splits]
    starts = np.cumsum([0, *map(len, queries)])
    size = min(scorers[0].shortlist_size, len(splits[0].graph.entities))
    shape = int(starts[-1]), min(size, max(_MAX_CANDIDATES // int(starts[-1]), _MIN_LIST_SIZE))
    n_columns = scorers[0].first_stage.n_features + len(scorers[0].evidence.columns)
    # Half precision halves the largest array of a fit; it is filled once and never copied.
    columns = torch.empty(*shape, n_columns, dtype=torch.float16)
    base, log_weights, weights = torch.empty(3, *shape)
    folds = torch.full(shape, -1).char()
    false, is_selection, is_cold_start = masks = torch.zeros(3, *shape, dtype=torch.bool)
    with progress_bar("Gathering evidence", shape[0], "query", options.verbose) as bar:
        for scorer, split, own, start in zip(scorers, splits, queries, starts, strict=False):
            graph, typed = split.graph, TypedScorer(scorer, split.constraints)
            for block in generate_shortlists(typed, own, graph.fact_index, size, approximate=True):
                rows = start + block.indices
                block, log_weights[rows], weights[rows] = _sample_block(block, graph, shape[1])
                triples = block.triples.reshape(-1, 3)
                scores, inputs = scorer.compute_inputs(triples)
                base[rows] = scores.view(len(rows), -1)
                columns[rows] = inputs.view(len(rows), -1, n_columns).half()
                is_open = split.constraints.compute_verdicts(decode_reciprocal(triples)) == 0
                is_open &= split.find_labelled(triples)
                true = graph.validation_index.contains(triples) & is_open
                is_false = block.is_present.ravel() & is_open & ~true
                selected = true.copy()
                selected[true] = split.selection_index.contains(triples[true])
                flags = np.stack([is_false, selected, graph.has_cold_start_entity(triples)])
                masks[:, rows] = torch.from_numpy(flags).view(3, len(rows), -1)
                folds[rows] = (
                    torch.from_numpy(np.where(true, assign_folds(triples), -1))
                    .char()
                    .view(len(rows), -1)
                )
                bar.update(len(rows))

    sample = columns[:: shape[0] // 1000 + 1].flatten(0, 1).float()
    deviation, mean = torch.std_mean(sample, dim=0, correction=0)
    for scorer in scorers:  # a column that never varied has taught nothing, and must add no noise
        scorer.mean, scorer.scale = mean.numpy(), ((deviation > 0) / (deviation + 0.01)).numpy()
    uses_bfloat16 = options.precision != "float32" and select_dtype() == torch.bfloat16
    standard = columns.view(torch.bfloat16 if uses_bfloat16 else torch.float16)
    for start in range(0, len(columns), 64):
        standard[start : start + 64] = scorers[0].standardise(columns[start : start + 64].float())

    relations = torch.from_numpy(decode_relations(np.concatenate(queries)[:, 1]))
    examples = Examples(standard, relations, base, folds >= 0, false)
    return CandidateLists(examples, folds, is_selection, is_cold_start, log_weights, weights)
