"""Evidence from a network that is trained to match the texts of known facts' ends."""

from typing import Any

import numpy as np
import torch

from ...graph import unique_rows
from ...nn import TextHead, train_text_head
from .._batch import Batch
from .._context import Context
from .._vectors import compute_cosines
from ._base import name_side_columns
from ._trained import TrainedExtractor, list_training_edges

_EDGES_PER_STEP, _MIN_STEPS, _MAX_STEPS = 256, 100, 500
_ROWS_PER_BLOCK = 1024  # the hidden units stay in the processor's cache


class LearnedText(TrainedExtractor):
    """The cosine that a ``TextHead`` gives the triple from each end."""

    columns = name_side_columns("cosine")
    _network: TextHead

    def __init__(self, context: Context, kind: str) -> None:
        super().__init__(context, kind)
        if context.text_table is None:
            raise ValueError(
                f"The evidence {kind!r} needs a vector for each entity, such as SentenceEmbedder's."
            )
        self._vectors = context.vectors[context.text_table]

    @classmethod
    def is_default(cls, context: Context, kind: str) -> bool:
        return context.text_table is not None and super().is_default(context, kind)

    def _train(self, context: Context) -> None:
        self._network = TextHead(self._vectors.shape[1], self.facts.n_directed_relations)
        if len(edges := list_training_edges(context)):
            n_steps = min(max(len(edges) // _EDGES_PER_STEP, _MIN_STEPS), _MAX_STEPS)
            vectors = torch.from_numpy(self._vectors)
            train_text_head(self._network, vectors, torch.from_numpy(edges), n_steps)

    def _build_network(self, state: dict[str, Any]) -> TextHead:
        return TextHead(self._vectors.shape[1], len(state["weights"]["by_relation"]))

    @torch.no_grad()
    def compute_features(self, batch: Batch) -> np.ndarray:
        head, cosines = self._network, np.zeros(len(batch.anchors), np.float32)
        sides = np.flatnonzero(batch.relations < len(head.by_relation))  # a later relation gets 0
        queries, rows = unique_rows(np.column_stack([batch.anchors, batch.relations])[sides])
        answers, columns = np.unique(batch.answers[sides], return_inverse=True)
        encoded = []
        for block in torch.from_numpy(queries).split(_ROWS_PER_BLOCK):
            anchors, copies = block[:, 0].unique(return_inverse=True)
            encoded.append(head.encode_queries(self._look_up(anchors), copies, block[:, 1]))
        for block in torch.from_numpy(answers).split(_ROWS_PER_BLOCK):
            encoded.append(head.encode_answers(self._look_up(block)))
        cosines[sides] = compute_cosines(torch.cat(encoded).numpy(), rows, len(queries) + columns)
        return batch.join_sides(cosines[:, None])

    def _look_up(self, entities: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(self._vectors[entities.numpy()]).float()
