"""The first stage's scores corrected by evidence, as a scorer."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from ..._devices import isolate_rng
from ...evidence import Citation, Evidence
from ...graph import FactUnion, IndexedGraph, decode_relations
from ...nn import EvidenceNet, to_arrays, to_tensors
from ...ranking import Retrieval, Scorer

N_FOLDS = 3
_LEARNED = (
    "shortlist_size",
    "mean",
    "scale",
    "residual_weight",
    "base_score_weight",
    "cold_start_residual_weight",
)
_TRIPLES_PER_PASS = 2**17
_ROWS_PER_BLOCK = 4096
_MAX_STANDARD_VALUE = 8  # bounds a value far outside the training range


def assign_folds(directed_triples: np.ndarray) -> np.ndarray:
    """Return each triple's fold, by a hash of its two entities, which a mirrored fact shares."""
    primes = np.array([0x9E3779B97F4A7C15, 0x165667B19E3779F9], np.uint64)
    hashes = np.sort(directed_triples[:, ::2], axis=1).astype(np.uint64) @ primes
    return ((hashes >> np.uint64(33)) % np.uint64(N_FOLDS)).astype(np.int64)


@dataclass(eq=False)
class RerankerScorer(Scorer):
    """The weighted sum of the first stage's score and the mean correction of the networks.

    Network ``k`` was fitted without the held-out facts of fold ``k``. With ``cross_fitted``, a
    triple is corrected by its own fold's network alone, which was never told that it is true.
    """

    first_stage: Scorer
    evidence: Evidence
    graph: IndexedGraph
    shortlist_size: int
    nets: list[EvidenceNet] = field(default_factory=list)
    mean: np.ndarray = field(default_factory=lambda: np.empty(0))
    scale: np.ndarray = field(default_factory=lambda: np.empty(0))
    residual_weight: float = 0.0
    base_score_weight: float = 1.0
    cold_start_residual_weight: float = 0.0
    cross_fitted: bool = False

    def to_state(self) -> dict[str, Any]:
        """Return what was learned, as builtins and arrays."""
        state = {name: getattr(self, name) for name in _LEARNED}
        return {**state, "nets": [to_arrays(net.state_dict()) for net in self.nets]}

    @classmethod
    def from_state(
        cls, state: dict[str, Any], first_stage: Scorer, evidence: Evidence, graph: IndexedGraph
    ) -> Self:
        """Put what was learned over a first stage and evidence, which may have more facts now."""
        n_relations = len(graph.relations)
        with isolate_rng():  # the "meta" device would import sympy
            nets = [EvidenceNet(len(state["mean"]), n_relations) for _ in state["nets"]]
        for net, weights in zip(nets, state["nets"], strict=True):
            # A relation that came later has only the weights that all relations share.
            own = weights["by_relation"]
            own = np.pad(own, ((0, n_relations - len(own)), (0, 0)))
            net.load_state_dict(to_tensors({**weights, "by_relation": own}), assign=True)
        return cls(
            first_stage, evidence, graph, nets=nets, **{name: state[name] for name in _LEARNED}
        )

    def compute_logits(self, queries: np.ndarray) -> Tensor:
        return self.first_stage.compute_logits(queries)

    def compute_approximate_logits(self, queries: np.ndarray) -> Tensor:
        return self.first_stage.compute_approximate_logits(queries)

    def retrieve(self, queries: np.ndarray, k: int, filter_index: FactUnion) -> Retrieval:
        return self.first_stage.retrieve(queries, k, filter_index)

    @property
    def screening_scorer(self) -> Scorer | None:
        return self.first_stage.screening_scorer

    def propose(self, queries: np.ndarray, k: int) -> np.ndarray:
        return self.evidence.propose(queries, k)

    def cite(self, triple: np.ndarray) -> list[Citation]:
        return self.first_stage.cite(triple)

    def compute_inputs(self, directed_triples: np.ndarray) -> tuple[Tensor, Tensor]:
        """Return the triples' first-stage scores, and the columns that the networks see."""
        scores, columns = self.first_stage.compute_features(directed_triples)
        columns = np.hstack([columns, self.evidence.score(directed_triples)], dtype=np.float32)
        return torch.from_numpy(scores).float(), torch.from_numpy(columns)

    def standardise(self, columns: Tensor) -> Tensor:
        """Centre and scale columns in place, as they were in training."""
        columns = columns.sub_(torch.tensor(self.mean)).mul_(torch.tensor(self.scale))
        return columns.clamp_(-_MAX_STANDARD_VALUE, _MAX_STANDARD_VALUE)

    def score_triples(self, directed_triples: np.ndarray) -> np.ndarray:
        scores = np.empty(len(directed_triples), dtype=np.float32)
        for start in range(0, len(scores), _TRIPLES_PER_PASS):
            triples = directed_triples[start : start + _TRIPLES_PER_PASS]
            base, columns = self.compute_inputs(triples)
            residuals = self._compute_residuals(self.standardise(columns), triples)
            is_cold_start = self.graph.has_cold_start_entity(triples)
            residuals *= np.where(
                is_cold_start, self.cold_start_residual_weight, self.residual_weight
            )
            scores[start : start + len(triples)] = self.base_score_weight * base.numpy() + residuals
        return scores

    @torch.no_grad()
    def _compute_residuals(self, columns: Tensor, triples: np.ndarray) -> np.ndarray:
        relations = decode_relations(triples[:, 1])
        groups = relations * N_FOLDS + (assign_folds(triples) if self.cross_fitted else 0)
        order = np.argsort(groups, kind="stable")
        residuals = np.empty(len(triples), dtype=np.float32)
        for members in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            relation, fold = divmod(int(groups[members[0]]), N_FOLDS)
            nets = [self.nets[fold]] if self.cross_fitted else self.nets
            for block in torch.from_numpy(members).split(_ROWS_PER_BLOCK):
                rows = columns.index_select(0, block)[None]
                outputs = [net(rows, torch.tensor([relation])) for net in nets]
                residuals[block.numpy()] = torch.cat(outputs).mean(dim=0).numpy()
        return residuals
