"""One fit as a series of seeded stages, which a checkpoint keeps and all processes share."""

import copy
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_random_state

from .._devices import resolve_device, seed_torch
from ..graph import KnowledgeGraph
from ._checkpoint import Checkpoint
from ._distributed import DistributedContext
from ._inputs import LabelledGraph

# These may differ when a fit is started again.
_INCIDENTAL_PARAMETERS = ("callbacks", "checkpoint", "device", "distributed", "verbose")


@dataclass(frozen=True)
class FitOptions:
    """The parameters that hold for a whole fit. An estimator that lacks one gets its default."""

    checkpoint: str | os.PathLike[str] | None = None
    device: Any = "cpu"
    distributed: bool = False
    missing_ratio: float | str = "auto"
    precision: str = "auto"
    random_state: Any = None
    target_relations: Any = None
    validation_fraction: float | str = "auto"
    verbose: int = 0


class FitContext:
    """Every stage has a seed of its own, so skipping a finished one changes none of the others.

    Only rank 0 reads and writes the checkpoint.
    """

    def __init__(
        self,
        options: FitOptions,
        distributed: DistributedContext | None = None,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self.options, self.device = options, resolve_device(options.device)
        self.distributed = distributed or DistributedContext()
        self.checkpoint = checkpoint if self.distributed.rank == 0 else None
        random = check_random_state(options.random_state)
        seed = self._run_once("seed", lambda: random.randint(2**31))
        self._seeds = np.random.RandomState(seed)
        if self.checkpoint:  # if an unseeded fit loses its seed, it holds out other facts
            self.checkpoint.suffix = f"-{seed}"

    def for_fold(self, fold: int | str) -> FitContext:
        """Return a context with the same series of seeds, whose checkpoint's states are its own."""
        context = copy.copy(self)
        if self.checkpoint and fold:
            context.checkpoint = copy.copy(self.checkpoint)
            context.checkpoint.suffix += f"-fold-{fold}"
        return context

    def advance_seed(self) -> int:
        """Return a new seed, and seed torch with it."""
        seed = self._seeds.randint(2**31)
        seed_torch(seed, self.device)
        return seed

    def run_stage[Result](
        self, name: str, compute: Callable[[np.random.RandomState], Result]
    ) -> Result:
        """Return the plain data that ``compute`` gives on rank 0, now or before a restart."""
        random = np.random.RandomState(self.advance_seed())
        return self._run_once(name, lambda: compute(random))

    def load_state(self, name: str) -> Any:
        """Return a state of the checkpoint, or None."""
        return self.distributed.broadcast(lambda: self.checkpoint and self.checkpoint.load(name))

    def _run_once[Result](self, name: str, compute: Callable[[], Result]) -> Result:
        def load_or_compute() -> Result:
            if self.checkpoint is None:
                return compute()
            result = self.checkpoint.load(name)
            if result is None:
                self.checkpoint.save(name, result := compute())
            return result

        return self.distributed.broadcast(load_or_compute)


def start_fit(
    estimator: BaseEstimator,
    options: FitOptions,
    inputs: list[LabelledGraph],
    feature_names: list[str],
) -> FitContext:
    """Return the context of a fit on these graphs and labels, resumed from the very same one."""
    distributed = DistributedContext.join() if options.distributed else DistributedContext()
    if distributed.world_size == 1 and options.checkpoint is None:
        return FitContext(options)
    rows = [_describe_rows(graph, y) for graph, y in inputs]
    fingerprint = joblib.hash([version("kgcomplete"), _describe(estimator), rows, feature_names])
    distributed.check_same_fit(fingerprint)  # features from other processors may round otherwise
    if options.checkpoint is None:
        return FitContext(options, distributed)
    features = [inputs[0][0].features[name] for name in feature_names]
    name = f"fit-{joblib.hash([fingerprint, features], coerce_mmap=True)}"
    return FitContext(
        options, distributed, Checkpoint(Path(options.checkpoint).expanduser() / name)
    )


def _describe_rows(graph: KnowledgeGraph, y: Any) -> list[Any]:
    tables = [
        table.reset_index().to_numpy().tolist() for table in (graph.entities, graph.relations)
    ]
    tables += [
        graph.types.to_numpy().tolist(),
        graph.attributes.to_csv(),
        graph.schema.list_items(),
    ]
    return [graph.codes, graph.truth(y), graph.weights, json.dumps(tables, default=str)]


def _describe(value: Any) -> Any:
    """Describe parameters alike in every process: code by its name, and never by its address."""
    match value:
        case FrozenEstimator():
            return joblib.hash(value)
        case BaseEstimator():
            own = value.get_params(deep=False)
            return {
                name: _describe(own[name]) for name in own if name not in _INCIDENTAL_PARAMETERS
            }
        case dict():
            return {name: _describe(item) for name, item in value.items()}
        case list() | tuple():
            return [_describe(item) for item in value]
        case np.random.RandomState():
            return value.get_state()
    if value is None or np.isscalar(value):
        return value
    return getattr(value, "__qualname__", type(value).__qualname__)
