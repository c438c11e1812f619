"""The largest values of long rows."""

import math

import numpy as np
import torch
from torch import Tensor


def top_k(values: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Return ``values.topk(k, sorted=False)``, several times faster on a CPU.

    The ``k`` largest lie in the ``k`` groups with the largest maxima, and maxima are cheap.
    """
    if not values.is_cpu or not k:
        return values.topk(k, sorted=False)
    length = values.shape[1]
    height = math.isqrt(length // (2 * k))
    if height < 3:
        columns = _largest_columns(values, k)
        return values.gather(1, columns), columns
    width = length // height
    peaks = values[:, : height * width].unflatten(1, (height, width)).amax(dim=1)
    groups = _largest_columns(peaks, k)[:, None] + width * torch.arange(height)[:, None]
    rest = torch.arange(height * width, length).expand(len(values), -1)
    columns = torch.cat([groups.flatten(1), rest], dim=1)
    candidates = values.gather(1, columns)
    best = _largest_columns(candidates, k)
    return candidates.gather(1, best), columns.gather(1, best)


def _largest_columns(values: Tensor, k: int) -> Tensor:
    return torch.from_numpy(np.argpartition(values.float().numpy(), -k, axis=1)[:, -k:])
