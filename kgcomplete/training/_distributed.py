"""The processes that train one model together, through ``torch.distributed``."""

import atexit
import multiprocessing
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn import functional

# The others wait while rank 0 fits the re-ranker. If one dies, torchrun stops them all.
_TIMEOUT = timedelta(days=7)


@dataclass(frozen=True)
class DistributedContext:
    """Each process takes a shard of every batch, and all keep the same weights."""

    rank: int = 0
    world_size: int = 1

    @classmethod
    def join(cls) -> Self:
        """Return the processes that ``torchrun`` started or the user joined, or else this one."""
        if not dist.is_available():
            return cls()
        # A joblib worker inherits torchrun's variables, but is not one of its processes.
        launched = dist.is_torchelastic_launched() and multiprocessing.parent_process() is None
        if launched and not dist.is_initialized():
            # Gloo serves every device, also one that two ranks share. NCCL is the user's to start.
            dist.init_process_group("gloo", timeout=_TIMEOUT)
            atexit.register(lambda: dist.destroy_process_group() if dist.is_initialized() else None)
        return cls(dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else cls()

    def check_same_fit(self, fingerprint: str) -> None:
        """Raise unless all processes were given the same fit."""
        if self.world_size == 1:
            return
        fingerprints: list[Any] = [None] * self.world_size
        dist.all_gather_object(fingerprints, fingerprint)
        if len(set(fingerprints)) > 1:
            raise ValueError(
                "The processes of this torchrun job were given different graphs or parameters, so "
                "they cannot train one model. Give each the whole graph, split with a fixed "
                "random_state; or set distributed=False to let each fit its own."
            )

    def broadcast[Result](self, compute: Callable[[], Result]) -> Result:
        """Compute on rank 0, and give all processes its result or its error."""
        if self.world_size == 1:
            return compute()
        outcome: list[Any] = [None, None]
        if self.rank == 0:
            try:
                outcome[0] = compute()
            except Exception as error:
                outcome[1] = error
        dist.broadcast_object_list(outcome)
        if outcome[1] is not None:
            raise outcome[1]
        return outcome[0]

    @torch.no_grad()
    def average(self, module: nn.Module, loss: Tensor) -> None:
        """Replace the gradients, BatchNorm's statistics and the loss by their means."""
        if self.world_size == 1:
            return
        dense = [loss, *(value for name, value in module.named_buffers() if "running_" in name)]
        for parameter in module.parameters():
            if parameter.grad is not None and parameter.grad.is_sparse:
                parameter.grad = self._average_rows(parameter.grad.coalesce())
            elif parameter.grad is not None:
                dense.append(parameter.grad)
        flat = torch.cat([values.flatten() for values in dense]) / self.world_size
        dist.all_reduce(flat)
        for values, mean in zip(dense, flat.split([v.numel() for v in dense]), strict=True):
            values.copy_(mean.view_as(values))

    def _average_rows(self, gradient: Tensor) -> Tensor:
        """Exchange only the rows in use. NCCL has no sparse sum, and gathers equal sizes only."""
        rows, values = gradient.indices(), gradient.values() / self.world_size
        most = rows.new_tensor(len(values))
        dist.all_reduce(most, dist.ReduceOp.MAX)
        padding = int(most) - len(values)
        rows = torch.cat(self._gather(functional.pad(rows, (0, padding))), dim=1)
        values = torch.cat(self._gather(functional.pad(values, (0, 0, 0, padding))))
        return torch.sparse_coo_tensor(rows, values, gradient.shape, check_invariants=False)

    def _gather(self, own: Tensor) -> list[Tensor]:
        parts = [torch.empty_like(own) for _ in range(self.world_size)]
        dist.all_gather(parts, own)
        return parts
