"""Choosing a device, and computing on it exactly and repeatably."""

import os
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import torch
from torch.utils import deterministic

from monai_ood.errors import InputError


def pick_device(name: str | torch.device = "auto") -> torch.device:
    """A card without a number is this process's own, as `torchrun` numbers them."""
    if name == "auto":
        return torch.device("cpu") if _why_no_card() else _own_card()
    try:
        device = _own_card() if str(name) == "cuda" else torch.device(name)
        return torch.zeros(1, device=device).add_(1).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"the device {str(name)!r} is not available here: {_first_line(error)}") from error


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return f"Device: {device} ({torch.cuda.get_device_name(device)})"
    return f"Device: {device} ({_why_no_card() or 'as asked'})"


def _own_card() -> torch.device:
    place = os.environ.get("LOCAL_RANK", torch.cuda.current_device())
    return torch.device("cuda", int(place) % torch.cuda.device_count())


def _why_no_card() -> str | None:
    if not torch.backends.cuda.is_built():
        return "this build of PyTorch has no CUDA"
    with warnings.catch_warnings(record=True, action="always") as said:  # how torch tells of an old driver
        if not torch.cuda.is_available():
            return _first_line(said[0].message) if said else "no CUDA card was found"
        try:
            torch.zeros(1, device=_own_card()).add_(1).item()
        except RuntimeError as error:
            return f"the card cannot be used: {_first_line(error)}"
    return None


def _first_line(message: object) -> str:
    return str(message).strip().partition("\n")[0]


def forked_random(device: torch.device) -> AbstractContextManager[None]:
    """Leaves the caller's random numbers as they would have been."""
    return torch.random.fork_rng([device] if device.type == "cuda" else [])


@contextmanager
def threads(count: int) -> Iterator[None]:
    """How many torch uses for an operation, here and in threads that start meanwhile."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def training_precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes in it."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and (torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())
    return torch.bfloat16 if native else torch.float32


@contextmanager
def exact_arithmetic() -> Iterator[None]:
    """Plain float32, whatever the caller has switched on: TF32 or autocast would move a score past its calibration."""
    backends: Any = torch.backends
    with ExitStack() as stack:
        for operation in (backends.cuda.matmul, backends.cudnn.conv, backends.mkldnn.matmul, backends.mkldnn.conv):
            stack.callback(_restore_precision, operation, operation.fp32_precision)
            operation.fp32_precision = "ieee"
        for kind in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            stack.enter_context(torch.autocast(kind, enabled=False))
        stack.enter_context(_set(backends.cudnn, "deterministic", True))
        stack.enter_context(_set(backends.cudnn, "benchmark", False))
        yield


def _restore_precision(operation: Any, before: str) -> None:
    """What it inherited from `torch.backends` must stay inherited."""
    operation.fp32_precision = "none"
    if operation.fp32_precision != before:
        operation.fp32_precision = before


@contextmanager
def repeatable(device: torch.device) -> Iterator[None]:
    """On a card, many sums are otherwise taken in an order that changes from run to run."""
    if device.type != "cuda" or torch.are_deterministic_algorithms_enabled():
        yield
        return
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        with _set(deterministic, "fill_uninitialized_memory", False), _set(torch.backends.cudnn, "benchmark", False):
            yield
    finally:
        torch.use_deterministic_algorithms(False)


@contextmanager
def enough_memory(advice: str) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise InputError(f"the card has run out of memory. {advice}") from error


@contextmanager
def _set(owner: Any, name: str, value: Any) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)
