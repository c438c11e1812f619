"""A second device without the hardware: CPU tensors that may not be mixed with the others.

Torch's meta and fake tensors hold no values, so a fit, whose shapes depend on values, cannot run
on them.
"""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

DEVICE = torch.device("cpu", 1)
_ATTRIBUTES = {"device": DEVICE, "is_cpu": False}
_INDEXING = {"__getitem__", "__setitem__"}  # the indices may be on the host
_CROSS_DEVICE = {"copy_", "_has_compatible_shallow_copy_type", "__set__", "expand_as", "view_as"}


def _get_owner(tensor):
    return tensor if tensor.is_sparse else tensor.untyped_storage()


def is_on_device(tensor):
    with torch._C.DisableTorchFunction():
        return getattr(_get_owner(tensor), "is_on_device", False)


def _list_tensors(values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]


def _find_target(name, args, kwargs):
    """Return whether a call names the device, or None if it names none."""
    if name == "cpu":
        return False
    for value in [kwargs.get("device"), *(args[1:] if name == "to" else ())]:
        if isinstance(value, torch.Tensor):
            return is_on_device(value)
        if isinstance(value, str | torch.device):
            return torch.device(value) == DEVICE
    return None


def _check_arguments(name, args, kwargs):
    if name in _INDEXING:
        kwargs, args = {}, [args[0], *args[2:]] if is_on_device(args[0]) else args
    # As with CUDA, a scalar on the host goes with either device.
    tensors = [own for own in _list_tensors((args, kwargs)) if own.ndim or is_on_device(own)]
    if name not in _CROSS_DEVICE and len(set(map(is_on_device, tensors))) > 1:
        raise RuntimeError(f"{name} got tensors on two devices.")
    if name in ("numpy", "__array__") and is_on_device(args[0]):
        raise TypeError("A tensor on the device cannot become a NumPy array.")


class SimulatedDevice(TorchFunctionMode):
    """Within this mode, ``DEVICE`` raises where CUDA would for a tensor on the wrong device."""

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, func.__name__
        if name == "__get__" and func.__self__.__name__ in _ATTRIBUTES and is_on_device(args[0]):
            return _ATTRIBUTES[func.__self__.__name__]
        if name == "__setitem__" and all(
            isinstance(own, slice | int) for own in tree_leaves(args[1])
        ):
            name = "copy_"
        inputs, target = _list_tensors((args, kwargs)), _find_target(name, args, kwargs)
        if target is None:
            _check_arguments(name, args, kwargs)
        result = func(*args, **kwargs)
        if target is None:
            target = any(map(is_on_device, inputs[:1] if name in _CROSS_DEVICE else inputs))
        elif inputs and is_on_device(inputs[0]) != target:
            result = result.clone()
        elif name in ("as_tensor", "asarray"):
            result = result.clone()  # it may share memory with an array
        if target:
            for tensor in _list_tensors(result):
                _get_owner(tensor).is_on_device = True
        return result
