"""A network's linear layers as int8 products of oneDNN, which torch includes.

torch's ``quantize_dynamic`` has one scale for a whole batch, so a text's vector would depend on
the other texts. Here each token has its own scale.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from ..._errors import InputError, Parameter
from ...graph import compile_kernel

_ZERO_POINT, _MAX_INPUT = 128, 127
# AVX2 adds pairs of uint8 x int8 products in int16, which weights of 8 bits would saturate.
_MAX_WEIGHT = 63
_EPSILON = 1e-12


@torch.inference_mode()
def quantize_linear_layers(network: nn.Module, run_sample: Callable[[], object]) -> None:
    """Replace ``forward`` of each linear layer that ``run_sample`` calls."""
    if not (torch.cpu.get_capabilities().get("avx2") and torch.backends.mkldnn.is_available()):
        raise InputError(
            t"{Parameter('precision', 'int8')} needs a CPU with AVX2 and a torch with oneDNN. "
            t"Use {Parameter('precision', 'auto')}."
        )
    inputs: dict[nn.Linear, Tensor] = {}
    hooks = [
        layer.register_forward_pre_hook(lambda own, args: inputs.update({own: args[0]}))
        for layer in network.modules()
        if type(layer) is nn.Linear
    ]
    run_sample()
    for hook in hooks:
        hook.remove()
    for layer, sample in inputs.items():
        layer.forward = _Int8Product(layer, sample)  # type: ignore[method-assign,assignment]


class _Int8Product:
    """A linear layer's output, from inputs that are quantised row by row."""

    def __init__(self, layer: nn.Linear, sample: Tensor) -> None:
        # SmoothQuant (Xiao et al. 2023): the weights take half of each outlier channel's range.
        input_norms, weight_norms = (
            (norms := rows.flatten(0, -2).square().sum(dim=0).sqrt()) + norms.mean() / 1000
            for rows in (sample, layer.weight)
        )
        smoothing = ((input_norms + _EPSILON) / (weight_norms + _EPSILON)).sqrt()
        weights = layer.weight * smoothing
        self._multipliers = (1 / smoothing).numpy()
        scales = weights.abs().amax(dim=1).clamp(min=_EPSILON) / _MAX_WEIGHT
        integers = weights.div_(scales[:, None]).round_().to(torch.int8)
        packed = torch.ops.onednn.qlinear_prepack(integers, None)
        self._weights = packed, scales, torch.zeros(len(scales), dtype=torch.int32)
        self._bias = torch.zeros(len(scales)) if layer.bias is None else layer.bias

    def __call__(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2).contiguous().numpy()
        integers, scales = map(torch.from_numpy, _quantize_rows(rows, self._multipliers))
        outputs = torch.ops.onednn.qlinear_pointwise.default(
            integers, 1.0, _ZERO_POINT, *self._weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        torch.addcmul(self._bias, outputs, scales, out=outputs)
        return outputs.unflatten(0, inputs.shape[:-1])


@partial(compile_kernel, fastmath=True)
def _quantize_rows(rows: np.ndarray, multipliers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return ``rows * multipliers`` as uint8 around ``_ZERO_POINT``, and each row's scale."""
    integers, scales = np.empty(rows.shape, np.uint8), np.empty((len(rows), 1), np.float32)
    values, peak = np.empty(rows.shape[1], np.float32), np.empty(1, np.float32)
    # The bits of magnitudes have their order, and a maximum of integers is vectorised.
    bits, peak_bits = values.view(np.int32), peak.view(np.int32)
    for row in range(len(rows)):
        for column in range(len(values)):
            values[column] = rows[row, column] * multipliers[column]
        highest = np.int32(0)
        for column in range(len(values)):
            highest = max(highest, np.int32(bits[column] & 0x7FFFFFFF))
        peak_bits[0] = highest
        scales[row, 0] = (peak[0] + np.float32(_EPSILON)) / np.float32(_MAX_INPUT)
        factor = np.float32(1) / scales[row, 0]
        for column in range(len(values)):
            integers[row, column] = np.int32(
                values[column] * factor + np.float32(_ZERO_POINT + 0.5)
            )
    return integers, scales
