"""Losses over a batch of logits whose targets are a sparse list, never a dense matrix."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

_TINY = 1e-30


class Targets(NamedTuple):
    """The true cells of a ``(queries, candidates)`` matrix, each at most once."""

    rows: Tensor
    columns: Tensor
    weights: Tensor  # each cell's share of its row, in the softmax loss


class _SoftmaxLoss(torch.autograd.Function):
    """Cross-entropy whose one softmax pass gives both the loss and its gradient."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, targets: Targets, background: Tensor | None) -> Tensor:
        rows, columns, weights = targets
        probabilities = logits.softmax(dim=1)  # autocast makes this float32 on CUDA only
        hits = probabilities[rows, columns].float()
        loss = -(weights * hits.clamp(min=_TINY).log()).sum()
        if background is not None:
            loss -= (probabilities.clamp(min=_TINY).log_().sum(dim=0) * background).sum()
            probabilities -= background.to(probabilities.dtype)
            hits -= background[columns]
        probabilities[rows, columns] = (hits - weights).to(probabilities.dtype)
        ctx.gradient = probabilities
        return loss / len(logits)

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> tuple[Tensor, None, None]:
        return ctx.gradient.mul_(upstream[0] / len(ctx.gradient)), None, None


def softmax_loss(
    logits: Tensor, targets: Targets, smoothing: float = 0.0, log_q_correction: Tensor | None = None
) -> Tensor:
    """Return the mean cross-entropy between each row's softmax and its targets.

    ``smoothing`` moves that share of each row's targets to all entities. Where the columns are a
    sample, ``log_q_correction`` is the log of their importance weights.
    """
    background = None
    if smoothing:
        if log_q_correction is None:
            log_q_correction = targets.weights.new_zeros(logits.shape[1])
        background = smoothing * log_q_correction.softmax(dim=0)
        targets = targets._replace(weights=(1 - smoothing) * targets.weights)
    return _SoftmaxLoss.apply(logits, targets, background)


class _BinaryLoss(torch.autograd.Function):
    """Binary cross-entropy whose gradient is one sigmoid, corrected at the true cells."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, targets: Targets, smoothing: float) -> Tensor:
        cells = targets.rows, targets.columns
        hits, background = logits[cells].float(), bool(smoothing) / logits.shape[1]
        # Rows are summed apart: bfloat16 could not hold the total precisely.
        loss = functional.softplus(logits).sum(dim=1).float().sum() - (1 - smoothing) * hits.sum()
        ctx.gradient = logits.sigmoid()
        if smoothing:
            loss -= background * logits.sum(dim=1).float().sum()
            ctx.gradient -= background
        ctx.gradient[cells] = (hits.sigmoid() - background - (1 - smoothing)).to(logits.dtype)
        return loss / logits.numel()

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> tuple[Tensor, None, None]:
        return ctx.gradient.mul_(upstream[0] / ctx.gradient.numel()), None, None


def binary_loss(logits: Tensor, targets: Targets, smoothing: float = 0.0) -> Tensor:
    """Return the mean binary cross-entropy of all cells, smoothed as in ConvE."""
    return _BinaryLoss.apply(logits, targets, smoothing)
