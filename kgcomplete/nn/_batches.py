"""Training batches, made on the device with no Python per sample."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ._losses import Targets
from ._ragged import expand

_MAX_ANSWERS = 128  # per row of a sampled batch, so that a hub costs no more than others
_MASKED = -1e4


class Batch(NamedTuple):
    """Queries with their answers among ``candidates``, or among all entities if that is None."""

    anchors: Tensor
    relations: Tensor
    answers: Tensor  # one true column for each query
    own_columns: Tensor  # where each anchor stands among the candidates, or -1
    targets: Targets
    candidates: Tensor | None = None
    log_q_correction: Tensor | None = None  # the log of each candidate's importance weight


class Batches:
    """A graph's batches: ``shuffle`` plans a pass, and ``build_batch`` builds its batches.

    Parameters
    ----------
    edges : three tensors of shape (n_edges,)
        The anchors, relations and answers of the sorted directed triples.
    query_starts : tensor of shape (n_queries + 1,)
        Where each query's edges start.
    per_query : bool
        Whether a pass has one row per distinct query, or one per edge. Either way a row is
        labelled with all its query's answers.
    n_negatives : int or None
        Score a batch against its own answers and so many random entities, or against all.
    world_size : int
        How many processes share each batch.
    is_candidate : tensor of shape (n_entities,), optional
        Which entities may be negatives. One without facts must not be learned as a wrong answer.
    weights : tensor of shape (n_edges,), optional
        A row is drawn, and an answer counts in its softmax target, in proportion to its weight.
    """

    def __init__(
        self,
        edges: Sequence[Tensor],
        query_starts: Tensor,
        n_entities: int,
        batch_size: int,
        per_query: bool,
        n_negatives: int | None,
        world_size: int = 1,
        is_candidate: Tensor | None = None,
        weights: Tensor | None = None,
    ) -> None:
        self.anchors, self.relations, self.answers = edges
        self.device = query_starts.device
        self.query_starts = query_starts
        self.per_query = per_query
        self.n_rows = len(query_starts) - 1 if per_query else len(self.answers)
        self.focus, self.n_drawn = query_starts[:0], self.n_rows
        shard_size = max(2, min(batch_size, self.n_rows) // world_size)  # BatchNorm needs two rows
        self.batch_size = shard_size * world_size
        is_candidate = (
            torch.ones(n_entities, dtype=torch.bool) if is_candidate is None else is_candidate
        )
        self.candidates = is_candidate.nonzero()[:, 0].to(self.device)
        self.column_of = torch.full((n_entities,), -1, device=self.device)
        self.row_weights = self.edge_weights = weights
        if weights is not None:
            self.edge_weights = (weights / weights.mean()).float().clamp(min=1e-20).to(self.device)
            if per_query:
                self.row_weights = torch.segment_reduce(weights, "mean", offsets=query_starts.cpu())
        self.n_negatives = n_negatives
        if n_negatives is None:
            self.column_of[self.candidates] = torch.arange(len(self.candidates), device=self.device)
        else:
            # On the host, since some devices have no float64.
            counts = torch.bincount(self.answers, minlength=n_entities).cpu()
            missed = (1 - counts.double() / len(self.answers)) ** shard_size * (
                1 - 1 / len(self.candidates)
            ) ** n_negatives
            self.importance_weights = (1 / (1 - missed)).float().to(self.device)

    def focus_on(self, edges: Tensor, n_others: int) -> None:
        """Shorten a pass to these edges and ``n_others`` random rows, if that is less than all."""
        rows = (self._find_queries(edges) if self.per_query else edges).unique()
        if len(rows) + n_others < self.n_rows:
            self.focus = rows
            self.n_drawn = n_others + -(len(rows) + n_others) % self.batch_size

    def __len__(self) -> int:
        return -(-(len(self.focus) + self.n_drawn) // self.batch_size)

    def shuffle(self) -> Tensor:
        """Return the edges of one pass, of shape (n_batches, batch_size)."""
        order = torch.randperm(self.n_drawn + len(self.focus), device=self.device)
        if len(self.focus):
            drawn = torch.randint(self.n_rows, (self.n_drawn,), device=self.device)
            order = torch.cat([self.focus, drawn])[order]
        if self.row_weights is not None:  # systematic resampling, on the host for its float64
            totals = self.row_weights[order.cpu()].cumsum(0)
            points = (torch.randperm(len(order)) + torch.rand(1).double()) * totals[-1] / len(order)
            order = order[
                torch.searchsorted(totals, points).clamp(max=len(order) - 1).to(self.device)
            ]
        # The last batch is filled from the first, so that all have one shape.
        padding = torch.arange(-len(order) % self.batch_size, device=self.device) % len(order)
        order = torch.cat([order, order[padding]]).view(-1, self.batch_size)
        return self.query_starts[order] if self.per_query else order

    def build_batch(self, chosen: Tensor) -> Batch:
        """Return the batch of these edges."""
        anchors, relations = self.anchors[chosen], self.relations[chosen]
        queries = self._find_queries(chosen)
        first = self.query_starts[queries]
        counts = self.query_starts[queries + 1] - first
        if self.n_negatives is not None:
            return self._build_sampled_batch(chosen, anchors, relations, first, counts)
        rows, other_positives = expand(first, counts)
        weights = self._normalise(
            torch.ones(len(rows), device=self.device), rows, other_positives, len(chosen)
        )
        targets = Targets(rows, self.column_of[self.answers[other_positives]], weights)
        batch = Batch(
            anchors,
            relations,
            self.column_of[self.answers[chosen]],
            self.column_of[anchors],
            targets,
        )
        if len(self.candidates) == len(self.column_of):
            return batch
        return batch._replace(
            candidates=self.candidates, log_q_correction=weights.new_zeros(len(self.candidates))
        )

    def _normalise(self, weights: Tensor, rows: Tensor, edges: Tensor, n_rows: int) -> Tensor:
        if self.edge_weights is not None:
            weights = weights * self.edge_weights[edges]
        return weights / weights.new_zeros(n_rows).index_add_(0, rows, weights)[rows]

    def _find_queries(self, edges: Tensor) -> Tensor:
        return torch.searchsorted(self.query_starts, edges, right=True) - 1

    def _build_sampled_batch(
        self, chosen: Tensor, anchors: Tensor, relations: Tensor, first: Tensor, counts: Tensor
    ) -> Batch:
        assert self.n_negatives is not None
        negatives = self.candidates[
            torch.randint(len(self.candidates), (self.n_negatives,), device=self.device)
        ]
        drawn = torch.cat([self.answers[chosen], negatives])
        candidates, columns = drawn.unique(return_inverse=True)

        # A row's targets are its own answer, then the query's next answers that were sampled.
        rows, steps = expand(chosen - first, counts.clamp(max=_MAX_ANSWERS))
        other_positives = first.index_select(0, rows) + steps % counts.index_select(0, rows)
        self.column_of[candidates] = torch.arange(len(candidates), device=self.device)
        positive_columns = self.column_of.index_select(
            0, self.answers.index_select(0, other_positives)
        )
        own_columns = self.column_of[anchors]
        self.column_of[candidates] = -1
        sampled = (positive_columns >= 0).nonzero()[:, 0]
        rows, other_positives = rows[sampled], other_positives[sampled]
        weights = self.importance_weights[self.answers[other_positives]].masked_fill_(
            other_positives == chosen[rows], 1
        )
        weights = self._normalise(weights, rows, other_positives, len(chosen))

        # Masked columns round the width up, so that compiled kernels are reused.
        padding = candidates.new_zeros(-len(candidates) % 64)
        log_q_correction = torch.cat([self.importance_weights[candidates].log(), padding + _MASKED])
        return Batch(
            anchors,
            relations,
            columns[: len(chosen)],
            own_columns,
            Targets(rows, positive_columns[sampled], weights),
            torch.cat([candidates, padding]),
            log_q_correction,
        )
