"""Optimisers that touch only the rows of a table that a batch used."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.optim.adagrad import adagrad
from torch.optim.adam import adam


class RowOptimizer(torch.optim.Optimizer, ABC):
    """Runs one of torch's fused kernels on dense gradients, and on the rows of sparse ones.

    The rate is a group's ``lr`` times its ``lr_factor`` and ``schedule_factor``, so that ``lr`` is
    left to a user's scheduler.
    """

    schedule_factor = 1.0
    state_names: ClassVar[tuple[str, ...]]

    def __init__(self, params: Iterable[Any], lr: float) -> None:
        super().__init__(params, {"lr": lr, "lr_factor": 1})

    @abstractmethod
    def _run_kernel(self, parameters: list[Tensor], lr: float, *lists: list[Tensor]) -> None:
        """Take one step. ``lists`` are the gradients, the values, and each of ``state_names``."""

    def get_state(self, parameter: Tensor, name: str) -> Tensor:
        """Return one of a parameter's statistics, which start at 0."""
        if name not in self.state[parameter]:
            self.state[parameter][name] = torch.zeros_like(parameter)
        return self.state[parameter][name]

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = None if closure is None else closure()
        with torch.no_grad():
            for group in self.param_groups:
                if parameters := [p for p in group["params"] if p.grad is not None]:
                    self._update(parameters, group["lr"] * group["lr_factor"])
        return loss

    def _update(self, parameters: list[Any], lr: float) -> None:
        arguments, gathered = [], []
        for parameter in parameters:
            own = [parameter, *(self.get_state(parameter, name) for name in self.state_names)]
            if (gradient := parameter.grad).is_sparse:
                gradient = gradient.coalesce()
                rows, gradient = gradient.indices()[0], gradient.values()
                tables, own = own, [table.index_select(0, rows) for table in own]
                gathered += [(table, rows, part) for table, part in zip(tables, own, strict=True)]
            arguments.append([gradient, *own])
        lists = map(list, zip(*arguments, strict=True))
        self._run_kernel(parameters, lr * self.schedule_factor, *lists)
        for table, rows, part in gathered:
            table.index_copy_(0, rows, part)


class RowAdagrad(RowOptimizer):
    """``torch.optim.Adagrad``. The larger a parameter's ``"sum"``, the shorter its steps."""

    state_names: ClassVar = ("sum",)

    def _run_kernel(self, parameters: list[Tensor], lr: float, *lists: list[Tensor]) -> None:
        gradients, values, sums = lists
        adagrad(
            values,
            gradients,
            sums,
            list(torch.zeros(len(values))),  # step counts, which only a decaying rate reads
            fused=values[0].is_cpu or None,
            lr=lr,
            weight_decay=0,
            lr_decay=0,
            eps=1e-10,
            maximize=False,
        )


class RowAdam(RowOptimizer):
    """``torch.optim.Adam``, and ``SparseAdam`` for sparse gradients."""

    state_names: ClassVar = ("exp_avg", "exp_avg_sq")

    def _run_kernel(self, parameters: list[Tensor], lr: float, *lists: list[Tensor]) -> None:
        gradients, values, means, squares = lists
        for parameter in parameters:
            state = self.state[parameter]  # a checkpoint restores the step count on the host
            state["step"] = torch.as_tensor(state.get("step", 0.0), device=parameter.device)
        adam(
            values,
            gradients,
            means,
            squares,
            [],
            [self.state[parameter]["step"] for parameter in parameters],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=lr,
            weight_decay=0,
            eps=1e-8,
            maximize=False,
        )


OPTIMIZERS: dict[str, type[RowOptimizer]] = {"adagrad": RowAdagrad, "adam": RowAdam}
