"""Dropout with cheap masks."""

import torch
from torch import Tensor, nn


class Dropout(nn.Module):
    """Dropout that spends one random byte per value; ``rate`` is rounded to a 256th.

    On a CPU, torch's own masks cost more than the layers between them.
    """

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.dropped_bytes = min(round(rate * 256), 255)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.dropped_bytes:
            return values
        words = torch.empty(values.numel() // 8 + 1, dtype=torch.int64, device=values.device)
        random_bytes = words.random_(-(2**63), None).view(torch.uint8)[: values.numel()]
        # Clamping and subtracting stay vectorised, where a comparison and a cast from bool do not.
        kept = random_bytes.clamp_(self.dropped_bytes - 1, self.dropped_bytes)
        mask = kept.sub_(self.dropped_bytes - 1).view(values.shape).to(values.dtype)
        return values * mask.mul_(256 / (256 - self.dropped_bytes))
