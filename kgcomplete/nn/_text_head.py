"""A bi-encoder over frozen sentence vectors."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_HIDDEN_WIDTH, _OUTPUT_WIDTH = 256, 128
_MODULATION_LR_FACTOR = 3
_DROPOUT = 0.1
_BATCH_SIZE = 512
_INVERSE_TEMPERATURE = 20


class TextHead(nn.Module):
    """Maps an anchor's vector with a relation, and an answer's vector, to unit vectors that match.

    It has no weight for any entity, so it treats one without facts as it does the others.
    """

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int, n_relations: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(()))
        self.anchor_layer = nn.Linear(width, _HIDDEN_WIDTH)
        self.query_layer = nn.Linear(_HIDDEN_WIDTH, _OUTPUT_WIDTH)
        self.answer_layers = nn.Sequential(
            nn.Linear(width, _HIDDEN_WIDTH), nn.GELU(), nn.Linear(_HIDDEN_WIDTH, _OUTPUT_WIDTH)
        )
        self.shared_layer = nn.Linear(width, _OUTPUT_WIDTH, bias=False)
        # Per relation: a scale and a shift of the hidden units, and a scale of the shared ones.
        self.sizes = [_HIDDEN_WIDTH, _HIDDEN_WIDTH, _OUTPUT_WIDTH]
        self.by_relation = nn.Parameter(torch.zeros(n_relations, sum(self.sizes)))

    def encode_queries(self, vectors: Tensor, anchors: Tensor, relations: Tensor) -> Tensor:
        """Return a unit vector for each query. ``anchors`` are rows of ``vectors``."""
        inputs = functional.dropout((vectors - self.mean) * self.scale, _DROPOUT, self.training)
        scale, shift, shared_scale = self.by_relation[relations].split(self.sizes, dim=1)
        hidden = torch.addcmul(
            _MODULATION_LR_FACTOR * shift,
            self.anchor_layer(inputs)[anchors],
            1 + _MODULATION_LR_FACTOR * scale,
        )
        shared = self.shared_layer(inputs)[anchors] * (1 + shared_scale)
        return functional.normalize(self.query_layer(functional.gelu(hidden)) + shared)

    def encode_answers(self, vectors: Tensor) -> Tensor:
        """Return a unit vector for each answer."""
        inputs = (vectors - self.mean) * self.scale
        return functional.normalize(self.answer_layers(inputs) + self.shared_layer(inputs))


def train_text_head(head: TextHead, vectors: Tensor, edges: Tensor, n_steps: int) -> None:
    """Fit the head to directed triples, with the other answers of a batch as negatives."""
    sample = vectors[edges[torch.randint(len(edges), (4096,)), 0]].float()
    head.mean.copy_(sample.mean(dim=0))
    head.scale.copy_(1 / ((sample - head.mean).std() + 1e-4))
    optimizer = torch.optim.AdamW(head.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=n_steps)
    rows = torch.arange(_BATCH_SIZE)
    for _ in range(n_steps):
        anchors, relations, answers = edges[torch.randint(len(edges), (_BATCH_SIZE,))].unbind(1)
        candidates, columns = answers.unique(return_inverse=True)
        queries = head.encode_queries(vectors[anchors].float(), rows, relations)
        logits = _INVERSE_TEMPERATURE * queries @ head.encode_answers(vectors[candidates].float()).T
        is_anchor = (anchors[:, None] == candidates) & (anchors != answers)[:, None]
        optimizer.zero_grad()
        functional.cross_entropy(logits.masked_fill(is_anchor, -torch.inf), columns).backward()
        optimizer.step()
        schedule.step()
