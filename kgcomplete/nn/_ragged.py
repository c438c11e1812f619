"""Rows of unequal length, stored end to end with offsets."""

import torch
from torch import Tensor


def expand(starts: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Return, for every item of the given runs, its run and its position in the flat storage."""
    rows = torch.repeat_interleave(lengths)
    shift = starts - (lengths.cumsum(0) - lengths)
    return rows, torch.arange(len(rows), device=rows.device) + shift[rows]


def offsets_of(rows: Tensor, n_rows: int) -> Tensor:
    """Return the ``n_rows + 1`` offsets of items that are sorted by row."""
    return torch.searchsorted(rows.contiguous(), torch.arange(n_rows + 1, device=rows.device))
