"""The weighted graph convolution of SACN, for words or for entities."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ._dropout import Dropout
from ._ragged import expand, offsets_of


class WGCN(nn.Module):
    """One layer of ``dropout(tanh(BatchNorm(A V W)))``.

    ``A`` holds a learned weight for each edge's label, in both directions and with self-loops,
    which have a label of their own. With ``vector_labels``, a label has one weight per dimension.
    ``edges`` has the rows ``(node, label, node)``. With ``average``, an edge's weight is divided by
    its node's degree: in a dense graph, plain sums make all nodes alike.
    """

    neighbours: Tensor
    labels: Tensor
    offsets: Tensor

    def __init__(
        self,
        edges: Tensor,
        n_nodes: int,
        n_labels: int,
        dims: tuple[int, int],
        dropout: float,
        vector_labels: bool = False,
        average: bool = False,
    ) -> None:
        super().__init__()
        self.n_nodes = n_nodes
        self.average = average
        # A node starts as mostly itself: a sum over a hub's edges would drown it.
        weights = torch.full((n_labels + 1, dims[0] if vector_labels else 1), 0.1)
        weights[n_labels] = 1
        self.label_weights = nn.Parameter(weights)
        self.linear = nn.Linear(*dims, bias=False)
        self.norm = nn.BatchNorm1d(dims[1])
        self.dropout = Dropout(dropout)
        self.connect(edges)

    def connect(self, edges: Tensor) -> None:
        """Replace the edges, and keep the weights."""
        nodes = torch.arange(self.n_nodes)
        loop_labels = torch.full_like(nodes, len(self.label_weights) - 1)
        edges = torch.cat([edges, edges.flip(1), torch.stack([nodes, loop_labels, nodes], dim=1)])
        edges = edges[edges[:, 0].argsort(stable=True)].to(self.label_weights.device)
        targets, labels, neighbours = edges.T.contiguous()
        self.register_buffer("neighbours", neighbours, persistent=False)
        self.register_buffer("labels", labels, persistent=False)
        self.register_buffer("offsets", offsets_of(targets, self.n_nodes), persistent=False)

    def forward(self, vectors: Tensor, nodes: Tensor | None = None) -> Tensor:
        """Map all nodes' ``(n_nodes, dims[0])`` vectors to the outputs of ``nodes``, or of all."""
        neighbours, labels, lengths = self.neighbours, self.labels, self.offsets.diff()
        if nodes is not None:
            lengths = lengths[nodes]
            _, edges = expand(self.offsets[nodes], lengths)
            neighbours, labels = neighbours[edges], labels[edges]
        weights = self.label_weights.squeeze(1).index_select(0, labels).view(len(labels), -1)
        if self.average:
            is_loop = labels == len(self.label_weights) - 1
            weights = weights / lengths.repeat_interleave(lengths).masked_fill_(is_loop, 1)[:, None]
        if weights.shape[1] == 1:
            sums = functional.embedding_bag(
                neighbours,
                vectors,
                lengths.cumsum(0) - lengths,
                mode="sum",
                per_sample_weights=weights.squeeze(1),
            )
        else:
            messages = vectors.index_select(0, neighbours) * weights
            sums = vectors.new_zeros(len(lengths), vectors.shape[1])
            sums.index_add_(0, torch.repeat_interleave(lengths), messages)
        # The number of nodes varies by batch, and each new shape recompiles a bfloat16 kernel.
        with torch.autocast(sums.device.type, enabled=False):
            mixed = self.linear(sums.float())
            return self.dropout((self.norm(mixed) if self.n_nodes > 1 else mixed).tanh())
