"""The one order in which a query's candidates stand, for ranking and for completing alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..evidence import Citation
from ..graph import FactIndex, FactUnion
from ._top import top_k

_LOGITS_PER_BLOCK = 7_000_000  # larger blocks would get fresh pages from the system each time
_MIN_QUERIES_PER_BLOCK = 128  # fewer would not repay reading all entities' vectors
ENTRIES_PER_PROPOSAL = 4  # one entry in so many of a shortlist is for the scorer's proposals
_PROPOSAL_BONUS = 1e4  # added to a proposal's logit
DECIDED_SCORE = 1e3  # beyond every learned score, and small enough for float32 to order the rest


class Retrieval(NamedTuple):
    """Some answers of each query, in no order."""

    answers: np.ndarray  # (n_queries, width), padded with -1
    logits: np.ndarray  # -inf for padding; on the scale of the stage that found the answer


class Scorer(ABC):
    """A model in two stages: cheap logits for all candidates, and a final score for a triple.

    The ``shortlist_size`` best candidates stand in the order of their scores. The rest follow in
    the order of their logits.
    """

    shortlist_size: int
    n_features = 1
    logits_are_scores = False  # if so, there is no need for a shortlist

    @abstractmethod
    def compute_logits(self, queries: np.ndarray) -> Tensor:
        """Return a new ``(n_queries, n_entities)`` tensor."""

    def compute_approximate_logits(self, queries: np.ndarray) -> Tensor:
        """Return logits that are good enough to find likely answers, but not to rank them."""
        return self.compute_logits(queries)

    def retrieve(self, queries: np.ndarray, k: int, filter_index: FactUnion) -> Retrieval:
        """Return about the ``k`` best answers outside ``filter_index``, of each first stage.

        This computes all logits. A scorer overrides it if it can avoid that.
        """
        k = min(k, filter_index.n_entities)
        answers, logits = np.empty((len(queries), k), np.int64), np.empty((len(queries), k), "f4")
        for block in generate_shortlists(self, queries, filter_index, k, approximate=True):
            answers[block.indices] = np.where(block.is_present, block.triples[:, :, 2], -1)
            logits[block.indices] = block.values.float().cpu().numpy()
        return Retrieval(answers, logits)

    @property
    def screening_scorer(self) -> Scorer | None:
        """The part of this scorer whose ``retrieve`` is cheap enough for all queries, if any."""
        return None

    @abstractmethod
    def score_triples(self, directed_triples: np.ndarray) -> np.ndarray:
        """Return each triple's score, which is the same from either end."""

    def compute_features(self, directed_triples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the scores, and ``n_features`` columns about each triple for a re-ranker."""
        scores = self.score_triples(directed_triples)
        return scores, scores[:, None]

    def find_entailed(self, scores: np.ndarray) -> np.ndarray:
        """Return which of its scores are those of triples that follow from the known facts."""
        return np.zeros(scores.shape, dtype=bool)

    def propose(self, queries: np.ndarray, k: int) -> np.ndarray:
        """Return up to ``k`` answers to shortlist whatever their logits, padded with -1."""
        return np.empty((len(queries), 0), dtype=np.int64)

    def cite(self, triple: np.ndarray) -> list[Citation]:
        """Return the facts that the scorer itself names for ``(h, r, t)``, strongest first."""
        return []


class Block(NamedTuple):
    """Some queries, with their shortlists."""

    indices: np.ndarray  # (block,) among all queries
    logits: Tensor  # (block, n_entities), -inf where filtered
    triples: np.ndarray  # (block, size, 3) directed
    values: Tensor  # (block, size), their logits

    @property
    def is_present(self) -> np.ndarray:
        """Of shape (block, size), False where the candidates ran out."""
        return self.values.isfinite().cpu().numpy()

    @property
    def is_proposed(self) -> Tensor:
        """True where a shortlist has one of the scorer's proposals."""
        return self.values > _PROPOSAL_BONUS / 2

    @property
    def own_logits(self) -> Tensor:
        """The shortlists' logits, without the bonus of a proposal."""
        return self.values - _PROPOSAL_BONUS * self.is_proposed

    @property
    def is_mistyped(self) -> np.ndarray:
        """True where a shortlist has a candidate whose logit ``TypedScorer`` lowered."""
        return (self.own_logits < -DECIDED_SCORE / 2).cpu().numpy()


def check_finite(scores: Tensor | np.ndarray) -> None:
    """Raise on NaN or infinity, which would otherwise rank first."""
    if not np.isfinite(float(scores.sum())):
        raise FloatingPointError(
            "The model gave a score that is not finite (NaN or infinite), so it cannot rank. "
            "Its training has probably diverged: lower lr."
        )


def index_cells(rows: np.ndarray, columns: np.ndarray) -> tuple[Tensor, Tensor]:
    """Return an index into a block's logits."""
    return torch.from_numpy(rows), torch.from_numpy(columns)


def get_block_size(n_entities: int) -> int:
    """Return how many queries to score at once: in a large graph, as much memory as its vectors."""
    return max(_LOGITS_PER_BLOCK // n_entities, _MIN_QUERIES_PER_BLOCK)


def generate_shortlists(
    scorer: Scorer,
    queries: np.ndarray,
    filter_index: FactIndex | FactUnion,
    size: int,
    candidates: np.ndarray | None = None,
    *,
    exempt: FactIndex | None = None,
    approximate: bool = False,
) -> Iterator[Block]:
    """Yield the queries in blocks, each with its likeliest ``size`` answers.

    Answers in ``filter_index`` or outside ``candidates`` are left out, unless ``exempt``.
    """
    size = min(size, filter_index.n_entities)
    excluded = (
        None if candidates is None else np.setdiff1d(np.arange(filter_index.n_entities), candidates)
    )
    # Queries of one relation share candidates, whose work a scorer can then share.
    order = np.argsort(queries[:, 1], kind="stable")
    block_size = (
        min(get_block_size(filter_index.n_entities), 2**17 // max(size, 16)) // 32 * 32 or 32
    )
    for start in range(0, len(order), block_size):
        indices = order[start : start + block_size]
        block = queries[indices]
        logits = (
            scorer.compute_approximate_logits(block)
            if approximate
            else scorer.compute_logits(block)
        )
        check_finite(logits)
        if size < filter_index.n_entities:
            proposals = scorer.propose(block, size // ENTRIES_PER_PROPOSAL)
            rows, columns = np.nonzero(proposals >= 0)
            logits[index_cells(rows, proposals[rows, columns])] += _PROPOSAL_BONUS
        kept = index_cells(*exempt.get_answers(block)) if exempt else (slice(0), slice(0))
        kept_logits = logits[kept]
        logits[index_cells(*filter_index.get_answers(block))] = -torch.inf
        if excluded is not None:
            logits[:, torch.from_numpy(excluded)] = -torch.inf
        logits[kept] = kept_logits
        values, answers = top_k(logits, size)
        triples = np.empty((len(block), size, 3), dtype=np.int64)
        triples[:, :, :2], triples[:, :, 2] = block[:, None], answers.cpu().numpy()
        yield Block(indices, logits, triples, values)


def score_shortlists(scorer: Scorer, block: Block) -> np.ndarray:
    """Return the scores of a block's shortlists, with -inf where the candidates ran out."""
    is_present = block.is_present
    scores = np.full(is_present.shape, -np.inf, dtype=np.float32)
    if is_present.any():
        scores[is_present] = scorer.score_triples(block.triples[is_present])
        check_finite(scores[is_present])
        scores[block.is_mistyped] -= DECIDED_SCORE
    return scores


def find_top_answers(
    scorer: Scorer,
    queries: np.ndarray,
    filter_index: FactIndex | FactUnion,
    k: int,
    candidates: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each query's best ``k`` answers outside ``filter_index``, best first, padded with -1.

    Their scores come too, with NaN past the shortlist and for answers of the wrong type.
    """
    k = min(k, filter_index.n_entities)
    best = np.empty((len(queries), k), dtype=np.int64)
    best_scores = np.full(best.shape, np.nan, dtype=np.float32)
    for block in generate_shortlists(
        scorer, queries, filter_index, scorer.shortlist_size, candidates
    ):
        scores = score_shortlists(scorer, block)
        answers = np.where(scores > -np.inf, block.triples[:, :, 2], -1)
        order = np.lexsort((answers, -scores))[:, :k]
        n_listed = order.shape[1]
        best[block.indices, :n_listed] = np.take_along_axis(answers, order, axis=1)
        scores[block.is_mistyped] = np.nan
        best_scores[block.indices, :n_listed] = np.take_along_axis(scores, order, axis=1)
        if n_listed < k:
            mask_shortlists(block)
            values, rest = top_k(block.logits, k - n_listed)
            values, columns = values.sort(descending=True)
            rest = rest.gather(1, columns).masked_fill(values.isinf(), -1)
            best[block.indices, n_listed:] = rest.cpu().numpy()
    return best, best_scores


def mask_shortlists(block: Block) -> None:
    """Leave only the logits of the candidates that follow the shortlists."""
    listed = torch.from_numpy(block.triples[:, :, 2]).to(block.logits.device)
    block.logits.scatter_(1, listed, -torch.inf)
