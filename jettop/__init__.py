"""NVIDIA Jetson boards: `monitor()` one or take its `samples()`, `read()` a log, report a `workload()`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jettop.api import JettopError, monitor, read, samples, workload

__version__ = "0.1.0"
__all__ = ["JettopError", "monitor", "read", "samples", "workload"]


def __getattr__(name: str) -> object:
    """The API is imported on first use, since every command imports this package too."""
    if name not in __all__:
        raise AttributeError(f"module 'jettop' has no attribute {name!r}")
    return getattr(import_module("jettop.api"), name)
