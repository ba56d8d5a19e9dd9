"""Loads asyncio and Textual without what a dashboard never uses, which is a tenth of its start-up."""

import gc
import sys
from importlib import import_module
from types import ModuleType


def load_asyncio() -> None:
    """It takes a Python without TLS in its stride. Others can still import `ssl` afterwards."""
    gc.disable()  # until the first frame: nearly all that start-up makes stays for good
    _import_without("asyncio", "ssl", None)


def load_textual() -> None:
    """The command palette is off, but Textual would import it, and every widget that it is made of."""
    _import_without("textual.app", "textual.command", _Hollow("textual.command"))


class _Hollow(ModuleType):
    """A module in which every class exists, and does nothing."""

    def __getattr__(self, name: str) -> type:
        if not name[0].isupper():
            raise AttributeError(name)
        return object


def _import_without(wanted: str, unwanted: str, stand_in: ModuleType | None) -> None:
    if unwanted in sys.modules:
        return
    sys.modules[unwanted] = stand_in  # type: ignore[assignment]  # None makes its import fail
    try:
        import_module(wanted)
    finally:
        del sys.modules[unwanted]
