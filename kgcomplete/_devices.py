"""Torch devices, their precision and their random number generators."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ._errors import InputError, Parameter

CPU = torch.device("cpu")

# Threads share torch's generators, so concurrent fits would not repeat from their seeds.
_RNG_LOCK = threading.RLock()


def resolve_device(device: str | torch.device) -> torch.device:
    """Turn ``"auto"``, which is CUDA or else the CPU, or a device's name into a usable device."""
    if device == "auto":
        if not torch.cuda.is_available():
            return CPU
        rank = os.environ.get("LOCAL_RANK")  # set by torchrun
        return torch.device(f"cuda:{int(rank) % torch.cuda.device_count()}" if rank else "cuda")
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise InputError(
            t"{Parameter('device', device)} cannot be used on this machine ({error}). "
            t"Use 'auto' or 'cpu'."
        ) from error


def select_dtype(precision: str = "auto", device: torch.device = CPU) -> torch.dtype:
    """Return the type of matrix products. ``"auto"`` is bfloat16 on a CPU that has it natively."""
    if precision == "auto" and device.type == "cpu":  # emulated bfloat16 is slower than float32
        capabilities = torch.cpu.get_capabilities()
        if capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"):
            return torch.bfloat16
    return torch.bfloat16 if precision == "bfloat16" else torch.float32


@contextmanager
def isolate_rng(device: torch.device = CPU) -> Iterator[None]:
    """Hold the generators of the CPU and ``device``, and restore them. No other is initialised."""
    devices, device_type = ([], "cuda") if device.type == "cpu" else ([device], device.type)
    with _RNG_LOCK, torch.random.fork_rng(devices, device_type=device_type):
        yield


def seed_torch(seed: int, device: torch.device) -> None:
    """Seed the generators of the CPU and ``device``, and no other."""
    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        state = torch.Generator(device).manual_seed(seed).get_state()
        torch.get_device_module(device).set_rng_state(state, device)
