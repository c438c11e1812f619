"""Between torch's tensors and the NumPy arrays that a saved model holds."""

from collections.abc import Mapping

import numpy as np
import torch


def to_arrays(tensors: Mapping[str, torch.Tensor]) -> dict[str, np.ndarray]:
    """Return the tensors as arrays on the host."""
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}


def to_tensors(arrays: Mapping[str, np.ndarray]) -> dict[str, torch.Tensor]:
    """Return copies of the arrays as tensors; a loaded array may be read-only."""
    return {name: torch.tensor(array) for name, array in arrays.items()}
