"""A trained Conv-TransE module as a scorer."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear

from ..._devices import select_dtype
from ...graph import (
    FactUnion,
    IndexedGraph,
    add_inverse_triples,
    invert_relations,
    invert_triples,
    is_inverse,
    unique_rows,
)
from ...nn import ConvTransEModule, expand
from ...ranking import (
    Retrieval,
    Scorer,
    VectorIndex,
    get_block_size,
    is_large_graph,
    retrieve_filtered,
)

_ROWS_PER_BLOCK = 2048  # gathered vectors stay in the processor's cache
_QUERIES_PER_PASS = 2**15
_N_FREQUENT_ANSWERS = 128
_MAX_KNOWN_ANSWERS = 32


class ConvTransEScorer(Scorer):
    """Logits from one end of a triple, and a score that joins those of both ends.

    Each end estimates how often the triple should occur: the fraction of its query's probability
    that the answer gets, times the number of answers that the query has. A query of a kind that
    suits its anchor counts one answer more. The score is the mean of the two logs.
    """

    n_features = 6

    @torch.no_grad()
    def __init__(self, module: ConvTransEModule, graph: IndexedGraph, shortlist_size: int) -> None:
        self.module = module.eval()
        self.graph = graph
        self.facts = graph.fact_index
        self.shortlist_size = shortlist_size
        self.vectors, self.biases = module.embed_all()

    def _to_device(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(values)).to(self.vectors.device)

    @torch.no_grad()
    def _encode_queries(self, anchors: Tensor, relations: Tensor) -> Tensor:
        blocks = zip(anchors.split(512), relations.split(512), strict=True)
        return torch.cat(
            [self.module.encode_queries(some, self.vectors[some], their) for some, their in blocks]
        )

    def compute_logits(self, queries: np.ndarray) -> Tensor:
        return self._compute_logits(queries, self.vectors, self.biases)

    def compute_approximate_logits(self, queries: np.ndarray) -> Tensor:
        return self._compute_logits(queries, *self._approximate_tables)

    @cached_property
    def _approximate_tables(self) -> tuple[Tensor, Tensor]:
        dtype = select_dtype("auto", self.vectors.device)
        return self.vectors.to(dtype), self.biases.to(dtype)

    @torch.no_grad()
    def _compute_logits(self, queries: np.ndarray, vectors: Tensor, biases: Tensor) -> Tensor:
        anchors, relations = self._to_device(queries[:, :2]).unbind(1)
        logits = linear(self._encode_queries(anchors, relations).to(vectors.dtype), vectors, biases)
        logits[torch.arange(len(anchors)), anchors] += self.module.self_loop_bias[relations]
        return logits

    @property
    def screening_scorer(self) -> Scorer | None:
        return self if self._uses_index else None

    @property
    def _uses_index(self) -> bool:
        return self.vectors.is_cpu and is_large_graph(len(self.vectors))

    @cached_property
    def _index(self) -> VectorIndex:
        return VectorIndex(self.vectors.numpy(), self.biases.numpy())

    def retrieve(self, queries: np.ndarray, k: int, filter_index: FactUnion) -> Retrieval:
        if not self._uses_index:
            return super().retrieve(queries, k, filter_index)
        return retrieve_filtered(self._search_index, super().retrieve, queries, k, filter_index)

    def _search_index(self, queries: np.ndarray, k: int) -> Retrieval:
        anchors, relations = self._to_device(queries[:, :2]).unbind(1)
        answers, logits = self._index.search(self._encode_queries(anchors, relations).numpy(), k)
        logits += self.module.self_loop_bias[relations, None].numpy() * (answers == queries[:, :1])
        return Retrieval(answers, logits)

    def compute_cross_entropy(self, triples: np.ndarray) -> float:
        """Return the mean softmax loss of the triples' tails and heads."""
        rows = add_inverse_triples(triples)
        total = 0.0
        for block in np.array_split(rows, len(rows) // get_block_size(len(self.vectors)) + 1):
            logits = self.compute_logits(block)
            own = logits[torch.arange(len(block)), self._to_device(block[:, 2])]
            total += sum(part.logsumexp(dim=1).sum().item() for part in logits.split(16))
            total -= own.sum().item()
        return total / len(rows)

    def score_triples(self, directed_triples: np.ndarray) -> np.ndarray:
        return self.compute_features(directed_triples)[0]

    def compute_features(self, directed_triples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        directional_scores = self._compute_directional_scores(directed_triples)
        return directional_scores[:, :2].mean(axis=1), directional_scores

    def _compute_directional_scores(self, directed_triples: np.ndarray) -> np.ndarray:
        """Return the estimates, raw logits and log fits of kind, each from head and from tail."""
        rows = np.concatenate([directed_triples, invert_triples(directed_triples)])
        # Sorting by relation first lets a relation's queries share their frequent answers.
        queries, query_of_row = unique_rows(rows[:, 1::-1])
        queries = queries[:, ::-1]
        order = np.argsort(query_of_row, kind="stable")
        starts = np.arange(0, len(queries), _QUERIES_PER_PASS)
        bounds = np.append(np.searchsorted(query_of_row[order], starts), len(order))
        values = np.empty((len(rows), 3), dtype=np.float32)
        for start, first, last in zip(starts, bounds, bounds[1:], strict=False):
            members, block = order[first:last], queries[start : start + _QUERIES_PER_PASS]
            values[members] = self._score_pass(
                block, query_of_row[members] - start, rows[members, 2]
            )
        own, other = values.reshape(2, -1, 3)
        from_tail = is_inverse(directed_triples[:, 1:2])
        ends = np.where(from_tail, other, own), np.where(from_tail, own, other)
        return np.stack(ends, axis=2).reshape(-1, self.n_features)

    @torch.no_grad()
    def _score_pass(
        self, queries: np.ndarray, query_indices: np.ndarray, answers: np.ndarray
    ) -> np.ndarray:
        anchors, relations = self._to_device(queries).unbind(1)
        query_vectors = self._encode_queries(anchors, relations)
        rows, columns = self._to_device(query_indices), self._to_device(answers)
        logits = self._compute_pair_logits(query_vectors, rows, columns)
        logits += self.module.self_loop_bias[relations[rows]] * (anchors[rows] == columns)
        starts, counts = map(self._to_device, self.facts.spans(queries))
        log_partitions = torch.maximum(
            self._estimate_from_frequent(query_vectors, relations),
            self._estimate_from_known(query_vectors, anchors, starts, counts),
        )
        fits = self._to_device(self.graph.cooccurrence.score_queries(queries) + 0.001).float()
        estimates = logits + ((counts + (3 * fits).clamp(max=1)).log() - log_partitions)[rows]
        return torch.stack([estimates, logits, fits.log()[rows]], dim=1).cpu().numpy()

    def _compute_pair_logits(self, query_vectors: Tensor, rows: Tensor, entities: Tensor) -> Tensor:
        blocks = zip(rows.split(_ROWS_PER_BLOCK), entities.split(_ROWS_PER_BLOCK), strict=True)
        products = [
            query_vectors.index_select(0, some)
            .mul_(self.vectors.index_select(0, others))
            .sum(dim=1)
            for some, others in blocks
        ]
        return torch.cat(products) + self.biases[entities]

    # A softmax's true denominator would cost a pass over all entities for every candidate. It is
    # estimated from where the mass lies: the relation's common answers, or the query's own.

    def _estimate_from_frequent(self, query_vectors: Tensor, relations: Tensor) -> Tensor:
        distinct, counts = relations.unique_consecutive(return_counts=True)
        log_partitions = []
        for answers, block in zip(
            self._frequent_answers[distinct], query_vectors.split(counts.tolist()), strict=True
        ):
            logits = linear(block, self.vectors[answers], self.biases[answers])
            log_partitions.append(logits.logsumexp(dim=1))
        return torch.cat(log_partitions)

    def _estimate_from_known(
        self, query_vectors: Tensor, anchors: Tensor, starts: Tensor, counts: Tensor
    ) -> Tensor:
        sampled = counts.clamp(max=_MAX_KNOWN_ANSWERS)
        rows, edges = expand(starts, sampled)
        logits = (
            self._compute_pair_logits(query_vectors, rows, self._answers[edges])
            + (counts / sampled).log()[rows]
        )
        own = self._compute_pair_logits(
            query_vectors, torch.arange(len(query_vectors), device=query_vectors.device), anchors
        )
        peaks = own.scatter_reduce(0, rows, logits, "amax")
        return (own - peaks).exp().index_add_(0, rows, (logits - peaks[rows]).exp()).log() + peaks

    @cached_property
    def _answers(self) -> Tensor:
        return self._to_device(self.facts.answers)

    @cached_property
    def _frequent_answers(self) -> Tensor:
        """Each relation's commonest answers, filled up with the best connected entities."""
        facts = self.facts
        n_trained = int((~self.graph.is_cold_start).sum())
        size = min(_N_FREQUENT_ANSWERS, n_trained)
        table = np.tile(
            np.argsort(-facts.degrees, kind="stable")[:size], (facts.n_directed_relations, 1)
        )
        if size < n_trained:
            # An entity answers a relation as often as the inverse query has answers.
            entities, inverses = facts.queries.T
            order = np.lexsort((-facts.query_sizes, inverses))
            entities, inverses = entities[order], inverses[order]
            ranks = np.arange(len(order)) - np.searchsorted(inverses, inverses)
            common = ranks < size
            table[invert_relations(inverses[common]), size - 1 - ranks[common]] = entities[common]
        return self._to_device(table)
