"""Encoders of a text model's ``(batch, layers, hidden)`` stack of [CLS] vectors."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_MAX_BYTES_ON_DEVICE = 2**30


class LayerConvolution(nn.Module):
    """Convolve along the layers, then BatchNorm, ReLU and adaptive max pooling to ``dim``."""

    def __init__(self, shape: tuple[int, ...], dim: int, channels: int, kernel_size: int) -> None:
        super().__init__()
        layers, hidden = shape
        self.convolution = nn.Conv1d(hidden, channels, min(kernel_size, layers), bias=False)
        self.norm = nn.BatchNorm1d(channels)
        self.dim = dim

    def forward(self, stack: Tensor) -> Tensor:
        channels, hidden, size = self.convolution.weight.shape
        # One product for all taps, then shifted sums: the large input is never copied.
        kernels = self.convolution.weight.permute(2, 0, 1).reshape(-1, hidden)
        taps = functional.linear(stack, kernels).split(channels, dim=2)
        length = stack.shape[1] - size + 1
        features = torch.stack([tap[:, at : at + length] for at, tap in enumerate(taps)]).sum(0)
        features = self.norm(features.transpose(1, 2).contiguous()).relu_()
        return functional.adaptive_max_pool1d(features.flatten(1)[:, None], self.dim)[:, 0]


class LayerProjection(nn.Module):
    """A linear layer over the last layer, the mean of the layers, or each layer.

    With ``"each"`` the output is ``(batch, layers, dim)``, which is later summed by attention
    that depends on the relation.
    """

    def __init__(self, shape: tuple[int, ...], dim: int, layers: str) -> None:
        super().__init__()
        self.linear = nn.Linear(shape[1], dim)
        self.layers = layers

    def forward(self, stack: Tensor) -> Tensor:
        if self.layers == "each":
            return self.linear(stack)
        return self.linear(stack[:, -1] if self.layers == "last" else stack.mean(dim=1))


class LayerAttention(nn.Module):
    """Two-head self-attention over the projected layers, then their mean."""

    def __init__(self, shape: tuple[int, ...], dim: int) -> None:
        super().__init__()
        width = dim + dim % 2
        self.linear = nn.Linear(shape[1], width)
        self.attention = nn.MultiheadAttention(width, num_heads=2, batch_first=True)

    def forward(self, stack: Tensor) -> Tensor:
        layers = self.linear(stack)
        return self.attention(layers, layers, layers, need_weights=False)[0].mean(dim=1)


class RowEncoder(nn.Module):
    """Run ``network`` on the rows of a feature: entity indices in, its outputs out.

    ``rows`` may be memory-mapped, so they are read, and turned to float32, a batch at a time.
    """

    rows: Tensor

    def __init__(self, rows: Tensor, network: nn.Module, prepare: nn.Module | None = None) -> None:
        super().__init__()
        if rows.nbytes <= _MAX_BYTES_ON_DEVICE:
            self.register_buffer("rows", rows, persistent=False)
        else:
            self.rows = rows
        self.prepare = prepare or nn.Identity()
        self.network = network

    def forward(self, entities: Tensor) -> Tensor:
        rows = self.rows.index_select(0, entities.to(self.rows.device)).to(entities.device)
        return self.network(self.prepare(rows.float() if rows.is_floating_point() else rows))


class Standardise(nn.Module):
    """Subtract a fixed mean and multiply by a fixed scale, in place."""

    mean: Tensor
    scale: Tensor

    def __init__(self, mean: Tensor, scale: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", mean, persistent=False)
        self.register_buffer("scale", scale, persistent=False)

    def forward(self, rows: Tensor) -> Tensor:
        return rows.float().sub_(self.mean).mul_(self.scale)
