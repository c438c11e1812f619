"""Spread the texts that the cache lacks over joblib's workers, which may be a Dask cluster."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Integral
from typing import Any

import joblib

from ..._parameters import check_parameter

type Batches = Iterable[tuple[Sequence[str], Iterable[Any]]]
# From the distinct texts that the cache lacks to batches of (some of those texts, their values).
type Compute = Callable[[list[str]], Batches]

_MAX_TEXTS_PER_TASK = 8192  # each task loads the model, and is lost if its worker dies
_TASKS_PER_WORKER = 2


def check_n_jobs(n_jobs: Any) -> None:
    """Raise unless joblib takes this as a number of jobs."""
    is_valid = n_jobs is None or (isinstance(n_jobs, Integral) and n_jobs != 0)
    check_parameter("n_jobs", n_jobs, is_valid, "None, or a whole number other than 0")


def run_on_workers(compute: Compute, n_jobs: int | None) -> Compute:
    """Return ``compute`` as run by the workers. They need no cache: the caller saves all."""

    def distribute(texts: list[str]) -> Iterator[Any]:
        n_workers = 1 if _is_dask_task() else joblib.effective_n_jobs(n_jobs)
        if n_workers == 1:
            yield from compute(texts)
            return
        n_tasks = max(_TASKS_PER_WORKER * n_workers, -(-len(texts) // _MAX_TEXTS_PER_TASK))
        parts = (texts[first::n_tasks] for first in range(min(n_tasks, len(texts))))
        parallel = joblib.Parallel(n_jobs, batch_size=1, return_as="generator_unordered")
        for batches in parallel(
            joblib.delayed(_compute_all_batches)(compute, part) for part in parts
        ):
            yield from batches

    return distribute


def _compute_all_batches(compute: Compute, texts: list[str]) -> list[Any]:
    return list(compute(texts))


def _is_dask_task() -> bool:
    """In a search's task, the other workers may all be waiting for this one's lock on the cache."""
    if "distributed" not in sys.modules:
        return False
    try:
        sys.modules["distributed"].get_worker()
    except ValueError:
        return False
    return True
