"""Loads asyncio and Textual without what a dashboard never uses, which is a tenth of its start-up."""

import gc
import sys
from importlib import import_module
from types import ModuleType


def load_asyncio() -> None:
    """It takes a Python without TLS in its stride. Others can still import `ssl` afterwards."""
    gc.disable()  # until the first frame: nearly all that start-up makes stays for good
    _import_without("asyncio", {"ssl": None})


def go_without_tls() -> None:
    """Reading a server's plain HTTP would otherwise load OpenSSL, which holds 5 MiB."""
    sys.modules.setdefault("ssl", None)  # type: ignore[arg-type]


def load_textual() -> None:
    """The command palette and the toasts are off, and nothing shows a table of Textual's colours."""
    unused = ("textual.command", "textual.widgets._toast", "rich.table")
    _import_without("textual.app", {name: _Hollow(name) for name in unused})


class _Hollow(ModuleType):
    """A module in which every class exists, and does nothing."""

    def __getattr__(self, name: str) -> type:
        if not name[0].isupper():
            raise AttributeError(name)
        return object


def _import_without(wanted: str, stand_ins: dict[str, ModuleType | None]) -> None:
    """A stand-in of None makes that import fail."""
    stand_ins = {name: module for name, module in stand_ins.items() if name not in sys.modules}
    sys.modules.update(stand_ins)  # type: ignore[arg-type]
    try:
        import_module(wanted)
    finally:
        for name in stand_ins:
            del sys.modules[name]
