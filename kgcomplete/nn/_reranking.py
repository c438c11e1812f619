"""The small network that weighs evidence, and its training."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

_WIDTH = 64
# Missing facts are among the negatives, and longer training memorises them as false.
_EPOCHS = 6
_MIN_STEPS = 150
_LEARNING_RATE = 1e-2
_WEIGHT_DECAY = 0.5
_SAMPLE_SIZE = 32  # of a list's candidates, drawn again in each epoch
_COLUMN_DROPOUT = 0.1
_RELATION_WEIGHT_DECAY = 2.0  # a relation has few lists for its many weights
_LOG_LOSS_WEIGHT = 0.2
_INTERCEPT_LR_FACTOR = 5


class EvidenceNet(nn.Module):
    """A correction to a triple's first-stage score from its evidence, given the relation.

    It starts at zero, so with little to learn from it changes little.
    """

    def __init__(self, n_columns: int, n_relations: int) -> None:
        super().__init__()
        self.first = nn.Linear(n_columns, _WIDTH)
        self.second = nn.Linear(_WIDTH, _WIDTH)
        self.last = nn.Parameter(torch.zeros(_WIDTH))
        # Per relation: a scale and a shift of the first layer, and weights for the second's units
        # and for the evidence itself.
        self.sizes = [_WIDTH, _WIDTH, _WIDTH, n_columns]
        self.by_relation = nn.Parameter(torch.zeros(n_relations, sum(self.sizes)))

    def forward(self, evidence: Tensor, relations: Tensor) -> Tensor:
        """Map ``(groups, triples, columns)`` and each group's relation to ``(groups, triples)``."""
        own = self.by_relation.index_select(0, relations).to(evidence.dtype)[:, None]
        scale, shift, unit_weights, column_weights = own.split(self.sizes, dim=2)
        hidden = functional.silu(torch.addcmul(shift, self.first(evidence), 1 + scale))
        hidden = functional.silu(self.second(hidden))
        deep = hidden @ (self.last + 0.3 * unit_weights).transpose(1, 2)
        return (deep + evidence @ (0.3 * column_weights).transpose(1, 2))[:, :, 0].float()


class Examples(NamedTuple):
    """Groups of triples, each group of one relation. All but ``relations`` are (groups, size)."""

    evidence: Tensor  # and a last axis of columns
    relations: Tensor
    base: Tensor
    true: Tensor
    false: Tensor

    def select(self, groups: Tensor, columns: Tensor | None = None) -> Examples:
        """Return a copy of some groups, or of these columns of each, ready for the network."""
        cells = groups if columns is None else (groups[:, None], columns)
        evidence = self.evidence[cells]
        if evidence.dtype != torch.bfloat16:
            evidence = evidence.float()
        base, true, false = self.base[cells], self.true[cells], self.false[cells]
        return Examples(evidence, self.relations[groups], base, true, false)

    def compute_residuals(self, net: EvidenceNet) -> Tensor:
        """Return the network's corrections to the base scores."""
        is_half = self.evidence.dtype == torch.bfloat16
        with torch.autocast(self.evidence.device.type, torch.bfloat16, enabled=is_half):
            return net(self.evidence, self.relations)


def sample_by_priority(weights: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Return ``size`` columns of each row, and the logs of their importance weights.

    This is priority sampling (Duffield et al. 2007): weighted sums over the sample are unbiased.
    """
    if size >= weights.shape[1]:
        columns = torch.arange(weights.shape[1]).expand_as(weights)
        return columns, torch.zeros_like(weights)
    priorities, columns = (weights / (1 - torch.rand_like(weights))).topk(size + 1)
    columns = columns[:, :size]
    return columns, (priorities[:, size:] / weights.gather(1, columns)).clamp(min=1).log()


def _log_loss(scores: Tensor, true: Tensor, false: Tensor) -> Tensor:
    return (functional.softplus(-scores) * true + functional.softplus(scores) * false).sum()


def _estimate_intercept(lists: Examples, used: Tensor) -> float:
    """Return the whole number that brings the base scores closest to log-odds."""
    sample = used[:: len(used) // 500 + 1]
    base, true, false = lists.base[sample], lists.true[sample], lists.false[sample]
    start = -round(base.median().item())
    return min(range(start - 20, start + 5), key=lambda x: _log_loss(base + x, true, false).item())


def train_ranker(net: EvidenceNet, lists: Examples, weights: Tensor, used: Tensor) -> None:
    """Fit the network to put the true triples of the ``used`` lists before the false ones.

    A step sees a sample of each list, in which a candidate's chance rises with its ``weights``.
    """
    if not len(used):
        return
    # Without intercepts of its own, the log loss would spend the network on a constant shift.
    start = _estimate_intercept(lists, used)
    intercepts = nn.Parameter(torch.zeros(len(net.by_relation) + 1))

    def compute_loss(rows: Tensor) -> Tensor:
        """Softmax orders a list. The log loss beside it makes scores comparable between lists."""
        columns, log_weights = sample_by_priority(weights[rows], _SAMPLE_SIZE)
        batch = lists.select(rows, columns)
        kept = torch.rand(len(rows), 1, batch.evidence.shape[2]) > _COLUMN_DROPOUT
        batch.evidence.mul_(kept / (1 - _COLUMN_DROPOUT))
        scores = batch.base + batch.compute_residuals(net) + log_weights * ~batch.true
        negatives = scores.masked_fill(~batch.false, -1e4).logsumexp(dim=1, keepdim=True)
        softmax = (functional.softplus(negatives - scores) * batch.true).sum()
        shifts = start + _INTERCEPT_LR_FACTOR * (intercepts[batch.relations] + intercepts[-1])
        log_loss = _log_loss(scores + shifts[:, None], batch.true, batch.false)
        return softmax + _LOG_LOSS_WEIGHT * log_loss

    groups: list[dict[str, Any]] = [
        {"params": [weight for weight in net.parameters() if weight is not net.by_relation]},
        {"params": [net.by_relation], "weight_decay": _RELATION_WEIGHT_DECAY},
        {"params": [intercepts], "weight_decay": 0.0},
    ]
    batch_size = min(len(used), 64 if len(used) > 6000 else 32)
    n_epochs = max(_EPOCHS, min(math.ceil(_MIN_STEPS * batch_size / len(used)), 20))
    _train(groups, used, compute_loss, batch_size, n_epochs)


def train_classifier(net: EvidenceNet, examples: Examples) -> None:
    """Fit the network to the log-odds that a labelled triple is true."""

    def compute_loss(rows: Tensor) -> Tensor:
        batch = examples.select(rows)
        return _log_loss(batch.base + batch.compute_residuals(net), batch.true, batch.false)

    n_rows = len(examples.base)
    batch_size = min(256, max(16, n_rows // 8), n_rows)
    _train([{"params": net.parameters()}], torch.arange(n_rows), compute_loss, batch_size, 20)


def _train(
    parameter_groups: list[dict[str, Any]],
    rows: Tensor,
    compute_loss: Callable[[Tensor], Tensor],
    batch_size: int,
    n_epochs: int,
) -> None:
    per_epoch = len(rows) // batch_size
    optimizer = torch.optim.AdamW(parameter_groups, weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, _LEARNING_RATE, total_steps=n_epochs * per_epoch
    )
    for _ in range(n_epochs):
        for batch in rows[torch.randperm(len(rows))][: per_epoch * batch_size].split(batch_size):
            optimizer.zero_grad()
            (compute_loss(batch) / batch_size).backward()
            optimizer.step()
            schedule.step()
