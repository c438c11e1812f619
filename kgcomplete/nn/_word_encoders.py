"""Encoders of parsed descriptions: entity positions in, one vector each out."""

import torch
from torch import Tensor, nn

from ._pooling import k_max_pool, mean_pool
from ._ragged import expand, offsets_of
from ._wgcn import WGCN


class _WordEncoder(nn.Module):
    """Trainable word vectors, and each entity's words as a run of ``tokens``."""

    tokens: Tensor
    offsets: Tensor

    def __init__(self, vectors: Tensor, tokens: Tensor, offsets: Tensor) -> None:
        super().__init__()
        self.vectors = nn.Parameter(vectors.clone())
        self.register_buffer("tokens", tokens, persistent=False)
        self.register_buffer("offsets", offsets, persistent=False)

    def runs(self, entities: Tensor) -> tuple[Tensor, Tensor]:
        """Return the entities' positions in ``tokens``, end to end, and their lengths."""
        starts = self.offsets[entities]
        lengths = self.offsets[entities + 1] - starts
        return expand(starts, lengths)[1], lengths


class ParseGraphPooler(_WordEncoder):
    """A WGCN over the words of all descriptions, pooled over each entity's distinct words.

    ``k`` is that of k-max pooling, or None for the mean. With ``all_words`` the WGCN runs over
    every word at every step, as in the paper, and otherwise over the batch's words.
    """

    def __init__(
        self,
        vectors: Tensor,
        tokens: Tensor,
        offsets: Tensor,
        wgcn: WGCN,
        k: int | None,
        all_words: bool,
    ) -> None:
        pairs = (torch.repeat_interleave(offsets.diff()) * len(vectors) + tokens).unique()
        distinct_offsets = offsets_of(pairs // len(vectors), len(offsets) - 1)
        super().__init__(vectors, pairs % len(vectors), distinct_offsets)
        self.wgcn = wgcn
        self.k = k
        self.all_words = all_words

    def forward(self, entities: Tensor) -> Tensor:
        positions, lengths = self.runs(entities)
        words, needed = self.tokens[positions], None
        if not self.all_words:
            needed, words = words.unique(return_inverse=True)
            if len(needed) == 1:  # BatchNorm needs two rows
                needed = needed.repeat(2)
        outputs = self.wgcn(self.vectors, needed)
        if self.k is None:
            return mean_pool(outputs, words, lengths)
        return k_max_pool(outputs, words, lengths, self.k)


class RoleSequenceEncoder(_WordEncoder):
    """A BiLSTM over each description's words and their role labels, pooled by attention."""

    tags: Tensor
    max_words = 128  # an LSTM's time grows with the longest description of the batch

    def __init__(
        self, vectors: Tensor, tokens: Tensor, offsets: Tensor, tags: Tensor, n_tags: int, dim: int
    ) -> None:
        super().__init__(vectors, tokens, offsets)
        self.register_buffer("tags", tags, persistent=False)
        self.tag_vectors = nn.Parameter(0.1 * torch.randn(n_tags, vectors.shape[1]))
        hidden = (dim + 1) // 2
        self.onward = nn.LSTM(vectors.shape[1], hidden, batch_first=True)
        self.backward = nn.LSTM(vectors.shape[1], hidden, batch_first=True)
        self.attention = nn.Linear(2 * hidden, 1, bias=False)

    def forward(self, entities: Tensor) -> Tensor:
        starts = self.offsets[entities]
        lengths = (self.offsets[entities + 1] - starts).clamp(max=self.max_words)
        steps = torch.arange(int(lengths.max()), device=starts.device)
        last = lengths[:, None] - 1
        positions = starts[:, None] + steps.minimum(last)
        inputs = _rows(self.vectors, self.tokens[positions])
        inputs = inputs + _rows(self.tag_vectors, self.tags[positions])
        # Mirroring each row within its own length keeps padding last, with no slow packing.
        row_starts = len(steps) * torch.arange(len(starts), device=starts.device)[:, None]
        mirrored = row_starts + (last - steps).clamp(min=0)
        backward = self.backward(_rows(inputs.flatten(0, 1), mirrored))[0]
        states = torch.cat([self.onward(inputs)[0], _rows(backward.flatten(0, 1), mirrored)], dim=2)
        weights = self.attention(states)[:, :, 0].masked_fill(steps > last, -torch.inf)
        return (weights.softmax(dim=1)[:, :, None] * states).sum(dim=1)


def _rows(table: Tensor, positions: Tensor) -> Tensor:
    return table.index_select(0, positions.flatten()).unflatten(0, positions.shape)
