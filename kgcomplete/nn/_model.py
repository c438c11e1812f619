"""Conv-TransE with its entity features, as a torch module in two architectures."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ._batches import Batch
from ._decoder import ConvDecoder, complex_product, cubed_moduli
from ._features import FeatureProjection
from ._losses import Targets, softmax_loss
from ._wgcn import WGCN

_ENTITIES_PER_BLOCK = 4096


class Output(NamedTuple):
    """A batch's logits, and the ``(batch, dim)`` vectors that the other losses need."""

    logits: Tensor
    anchors: Tensor
    answers: Tensor
    decoded: Tensor  # the convolution's part of the queries


class ConvTransEModule(nn.Module, ABC):
    """Scores ``(anchor, relation)`` queries against entities.

    ``embedding_keep_probability`` is, per entity, the fraction of steps in which its own embedding
    is used; in the others only its features are. ``self_loop_bias`` is, per relation, what is added
    to the logit of an anchor as its own answer: no entity resembles the anchor more than itself.
    """

    has_lr_schedule: ClassVar = False
    table_lr_factor: ClassVar = 1
    rescales_encoders: ClassVar = False

    embedding_keep_probability: Tensor
    self_loop_bias: Tensor

    def __init__(
        self,
        n_entities: int,
        n_relations: int,
        dim: int,
        decoder: ConvDecoder,
        features: Mapping[str, nn.Module | Tensor],
        graph_layers: Sequence[WGCN],
    ) -> None:
        super().__init__()
        self.register_buffer("embedding_keep_probability", torch.ones(n_entities))
        self.register_buffer("self_loop_bias", torch.zeros(n_relations))
        self.entities = nn.Parameter(torch.empty(n_entities, dim))
        self.relations = nn.Parameter(torch.empty(n_relations, dim))
        self.decoder = decoder
        self.graph_layers = nn.ModuleList(graph_layers)
        self.projections_by_feature = {
            name: FeatureProjection(source, n_entities, dim, self.rescales_encoders)
            for name, source in features.items()
        }
        self.projections = nn.ModuleList(self.projections_by_feature.values())
        self._initialize_weights()

    @abstractmethod
    def _initialize_weights(self) -> None: ...

    @abstractmethod
    def _encode(self, anchors: Tensor, vectors: Tensor, relations: Tensor) -> tuple[Tensor, Tensor]:
        """Return the query vectors, and the convolution's part of them."""

    def set_graph_statistics(self, keep_probability: Tensor, self_loop_bias: Tensor) -> None:
        """Take what the architecture uses of these."""

    def compute_penalty(
        self, output: Output, relations: Tensor, regularization: float, relation_loss: float
    ) -> Tensor | float:
        """Return the architecture's further losses."""
        return 0.0

    def get_tables(self) -> list[nn.Parameter]:
        """Return the parameters that hold one row per entity or relation."""
        return list(self.parameters(recurse=False))

    def get_entity_tables(self) -> list[nn.Parameter]:
        """Return those with one row per entity."""
        return [self.entities]

    def embed(self, entities: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Return the ``(n, dim)`` vectors and ``(n,)`` biases of these entities, or of all."""
        table: Tensor = self.entities
        for layer in self.graph_layers:
            table = layer(table)
        vectors = _look_up(table, entities)
        return vectors, vectors.new_zeros(len(vectors))

    @torch.no_grad()
    def embed_all(self) -> tuple[Tensor, Tensor]:
        """Return ``embed()`` for prediction, with no temporary as large as the table."""
        if self.graph_layers:
            return self.embed()
        vectors, biases = (
            torch.empty_like(self.entities),
            self.entities.new_empty(len(self.entities)),
        )
        for block in torch.arange(len(vectors), device=vectors.device).split(_ENTITIES_PER_BLOCK):
            vectors[block], biases[block] = self.embed(block)
        return vectors, biases

    def encode_queries(self, anchors: Tensor, anchor_vectors: Tensor, relations: Tensor) -> Tensor:
        """Return the ``(batch, dim)`` vectors of queries, given ``embed``'s for their anchors."""
        return self._encode(anchors, anchor_vectors, relations)[0]

    def forward(self, batch: Batch) -> Output:
        correction = batch.log_q_correction
        if batch.candidates is None or correction is None:
            candidates, biases = self.embed()
            anchors = candidates.index_select(0, batch.anchors)
        else:
            vectors, biases = self.embed(torch.cat([batch.anchors, batch.candidates]))
            anchors, candidates = vectors.split([len(batch.anchors), len(batch.candidates)])
            biases = biases[len(anchors) :] + correction
        queries, decoded = self._encode(batch.anchors, anchors, batch.relations)
        logits = functional.linear(queries, candidates, biases)
        rows = torch.arange(len(logits), device=logits.device)
        loops = self.self_loop_bias[batch.relations] * (batch.own_columns >= 0)
        logits.detach()[rows, batch.own_columns] += loops.to(logits.dtype)
        if correction is not None:  # a row's own answer is always sampled
            logits.detach()[rows, batch.answers] -= correction[batch.answers].to(logits.dtype)
        return Output(logits, anchors, candidates.index_select(0, batch.answers), decoded)


class PaperModule(ConvTransEModule):
    """Mixes features into the anchor, and matches the rectified output with the plain table."""

    def _initialize_weights(self) -> None:
        dim = self.entities.shape[1]
        self.entity_projection = nn.Linear(dim, dim) if self.projections else nn.Identity()
        layers = [layer for layer in self.modules() if isinstance(layer, nn.Linear | nn.Conv1d)]
        for weight in (self.entities, self.relations, *(layer.weight for layer in layers)):
            nn.init.xavier_normal_(weight)

    def _encode(self, anchors: Tensor, vectors: Tensor, relations: Tensor) -> tuple[Tensor, Tensor]:
        relation_vectors = self.relations.index_select(0, relations)
        mixed = self.entity_projection(vectors).float()
        for projection in self.projections:
            mixed = mixed + projection(anchors, relation_vectors)
        decoded = self.decoder(mixed, relation_vectors).relu()
        return decoded, decoded


class ExtendedModule(ConvTransEModule):
    """Adds features to anchors and candidates, a candidate's bias, and a complex product."""

    has_lr_schedule: ClassVar = True
    table_lr_factor: ClassVar = 20  # a table's row sees few gradients
    rescales_encoders: ClassVar = True

    def _initialize_weights(self) -> None:
        self.complex_relation_embeddings = nn.Parameter(0.1 * torch.randn(self.relations.shape))
        self.biases = nn.Parameter(torch.zeros(len(self.entities), 1))
        nn.init.normal_(self.entities, std=0.01)
        nn.init.normal_(self.relations, std=0.01)
        nn.init.constant_(self.decoder.hidden_norm.weight, 0.2)

    def set_graph_statistics(self, keep_probability: Tensor, self_loop_bias: Tensor) -> None:
        self.self_loop_bias.copy_(self_loop_bias)
        if self.projections:
            self.embedding_keep_probability.copy_(keep_probability)

    def get_entity_tables(self) -> list[nn.Parameter]:
        return [self.entities, self.biases]

    def embed(self, entities: Tensor | None = None) -> tuple[Tensor, Tensor]:
        vectors, biases = super().embed(entities)[0], _look_up(self.biases, entities)
        if self.projections:
            if entities is None:
                entities = torch.arange(len(vectors), device=vectors.device)
            kept = self.embedding_keep_probability[entities, None]
            if self.training:
                kept = torch.bernoulli(kept)
            vectors, biases = vectors * kept, biases * kept
            for projection in self.projections:
                vectors = vectors + projection(entities)
        return vectors, biases[:, 0]

    def _encode(self, anchors: Tensor, vectors: Tensor, relations: Tensor) -> tuple[Tensor, Tensor]:
        decoded = self.decoder(vectors, self.relations.index_select(0, relations))
        rotations = self.complex_relation_embeddings.index_select(0, relations)
        return complex_product(vectors, rotations) + decoded, decoded

    def compute_penalty(
        self, output: Output, relations: Tensor, regularization: float, relation_loss: float
    ) -> Tensor:
        """Return N3 (Lacroix et al. 2018) plus relation prediction (Chen et al. 2021)."""
        table, n_rows = self.complex_relation_embeddings, len(relations)
        factors = (output.anchors, table.index_select(0, relations), output.answers)
        # BatchNorm undoes a penalty on the convolution's inputs, so its output has one of its own.
        size = sum(cubed_moduli(factor) for factor in factors) + output.decoded.square().sum()
        penalty = size * regularization / n_rows
        if relation_loss:
            pairs = complex_product(output.anchors, output.answers, conjugate=True)
            rows = torch.arange(n_rows, device=pairs.device)
            targets = Targets(rows, relations, pairs.new_ones(n_rows))
            penalty += relation_loss * softmax_loss(pairs @ table.T, targets)
        return penalty


ARCHITECTURES: dict[str, type[ConvTransEModule]] = {
    "extended": ExtendedModule,
    "paper": PaperModule,
}


def _look_up(table: Tensor, rows: Tensor | None) -> Tensor:
    if rows is None:
        return table
    # A sparse gradient keeps a step's cost independent of the number of entities.
    return functional.embedding(rows, table, sparse=table.is_leaf)
