"""Conv-TransE's decoder, and the complex product that runs beside it."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ._dropout import Dropout


class ConvDecoder(nn.Module):
    """Turn an entity's and a relation's vectors into the vector that answers are matched with."""

    def __init__(
        self, dim: int, channels: int, kernel_size: int, dropout: float, hidden_dropout: float
    ) -> None:
        super().__init__()
        self.input_norm = nn.BatchNorm1d(2)
        # Each BatchNorm would cancel the bias of the layer before it.
        self.convolution = nn.Conv1d(2, channels, kernel_size, bias=False)
        self.feature_norm = nn.BatchNorm1d(channels)
        self.projection = nn.Linear(channels * dim, dim, bias=False)
        self.hidden_norm = nn.BatchNorm1d(dim)
        self.dropout = Dropout(dropout)
        self.hidden_dropout = Dropout(hidden_dropout)

    def forward(self, entities: Tensor, relations: Tensor) -> Tensor:
        """Map two ``(batch, dim)`` tensors to one."""
        # A channel is one long row, (1, channels, batch * dim), on which BatchNorm is fastest.
        pair = self.dropout(self.input_norm(torch.stack([entities, relations]).view(1, 2, -1)))
        features = self._convolve(pair.view(2, *entities.shape))
        features = self.dropout(self.feature_norm(features).relu_())
        features = features.view(-1, *entities.shape).transpose(0, 1).flatten(1)
        hidden = self.hidden_dropout(self.projection(features))
        return self.hidden_norm(hidden).float()

    def _convolve(self, pair: Tensor) -> Tensor:
        """Convolve as one matrix product: with two channels, that beats the library's kernel."""
        dim, device = pair.shape[2], pair.device.type
        channels, _, size = self.convolution.weight.shape
        if torch.is_autocast_enabled(device):  # before the copies, which then move half as much
            pair = pair.to(torch.get_autocast_dtype(device))
        padded = functional.pad(pair, ((size - 1) // 2, size // 2))
        shifted = torch.stack([padded[:, :, tap : tap + dim] for tap in range(size)], dim=1)
        return (self.convolution.weight.view(channels, -1) @ shifted.view(2 * size, -1))[None]


def _as_complex(vectors: Tensor) -> Tensor:
    return torch.view_as_complex(vectors.unflatten(1, (-1, 2)))


def complex_product(left: Tensor, right: Tensor, conjugate: bool = False) -> Tensor:
    """Multiply vectors whose neighbouring values are the two parts of a complex number."""
    first = _as_complex(left).conj() if conjugate else _as_complex(left)
    return torch.view_as_real(first * _as_complex(right)).flatten(1)


class _CubedModuli(torch.autograd.Function):
    """The sum of cubed moduli, with its gradient written out to save a dozen passes."""

    @staticmethod
    def forward(ctx: Any, vectors: Tensor) -> Tensor:
        squares = vectors * vectors
        squared_moduli = squares[:, ::2] + squares[:, 1::2]
        moduli = squared_moduli.sqrt()
        ctx.save_for_backward(vectors, moduli)
        return torch.dot(squared_moduli.flatten(), moduli.flatten())

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> Tensor:
        vectors, moduli = ctx.saved_tensors
        return torch.view_as_real(_as_complex(vectors) * (moduli * (3 * upstream[0]))).flatten(1)


def cubed_moduli(vectors: Tensor) -> Tensor:
    """Return the N3 penalty of Lacroix et al. (2018), summed over the batch."""
    return _CubedModuli.apply(vectors)
