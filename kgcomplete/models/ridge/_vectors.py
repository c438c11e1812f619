"""Dense entity features on their principal axes."""

from typing import Any

import numpy as np
import torch
from sklearn.utils.extmath import randomized_svd
from torch.nn import functional

from ...graph import GraphDelta
from .._features import resize_outputs, split_blocks, to_tensor

_MAX_WIDTH = 128
_MAX_SAMPLE_VALUES = 2**22

type Projection = dict[str, np.ndarray]


def fit_projection(name: str, values: Any) -> Projection:
    """Return the mean of a feature's rows, and the matrix onto their main standardised axes."""
    rows = to_tensor(name, values).flatten(1)
    sample = rows[:: rows.numel() // _MAX_SAMPLE_VALUES + 1].double().numpy()
    mean, deviation = sample.mean(axis=0), sample.std(axis=0)
    scale = 1 / np.where(deviation > 1e-6 * np.abs(mean), deviation, np.inf)
    width = min(_MAX_WIDTH, *sample.shape)
    axes = randomized_svd((sample - mean) * scale, width, n_iter=2, random_state=0)[2]
    return {"mean": mean, "axes": (axes * scale).T}


def project_feature(name: str, values: Any, projection: Projection) -> np.ndarray:
    """Return a feature's rows as float16 vectors of length one."""
    rows = to_tensor(name, values).flatten(1)
    mean, axes = torch.tensor(projection["mean"]), torch.tensor(projection["axes"])
    if rows.shape[1] != len(mean):
        raise ValueError(
            f"The feature {name!r} has {rows.shape[1]} values per entity, and had {len(mean)} "
            "in the fit."
        )
    blocks = [functional.normalize((block - mean) @ axes).half() for block in split_blocks(rows)]
    return torch.cat(blocks).numpy()


def resize_tables(
    tables: dict[str, np.ndarray], projections: dict[str, Projection], delta: GraphDelta
) -> dict[str, np.ndarray]:
    """Return the tables with the rows of new and changed entities projected."""

    def encode(name: str, values: Any) -> torch.Tensor:
        return torch.from_numpy(project_feature(name, values, projections[name]))

    return {
        name: resize_outputs(name, torch.tensor(table), delta, encode).numpy()
        for name, table in tables.items()
    }
