"""Reads stored summaries: what `summary --json` printed, or `run --report` wrote."""

import os
import re
from collections.abc import Iterator

import msgspec

from jettop.analysis.runs.document import Document
from jettop.analysis.runs.schema import RunEntry
from jettop.model.errors import JettopError
from jettop.model.saved_files import as_text

_MAX_MIB = 64
_MAKERS = "'jettop summary --json' or 'jettop run --report'"
_LEAST, _MOST = 1e-30, 1e30  # ratios and products of such figures stay finite
_SIGNED = re.compile(r"^metrics\.|_[wj]$|^exit_code$")  # a rail can read below zero


def read_documents(path: str | os.PathLike[str]) -> list[Document]:
    """One for each run in the file. Those of an older jettop lack the newer keys."""
    from xopen import xopen

    try:
        with xopen(os.fspath(path), "rb", threads=0) as file:
            content = file.read((_MAX_MIB << 20) + 1)
    except Exception as error:  # each decompressor has errors of its own
        raise JettopError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if len(content) > _MAX_MIB << 20:
        raise JettopError(f"{path}: over {_MAX_MIB} MiB is too long for the JSON of {_MAKERS}")
    try:
        stored = msgspec.json.decode(as_text(content).strip() or "[]")
        documents: list[Document] = stored if isinstance(stored, list) else [stored]
        for each in documents:
            for place in _impossible(msgspec.to_builtins(msgspec.convert(each, RunEntry))):
                raise JettopError(f"{path}: it is damaged: `{place}` is impossible")
    except (msgspec.MsgspecError, RecursionError) as error:
        raise JettopError(f"{path}: this is not the JSON of {_MAKERS} ({error})") from None
    if not documents:
        raise JettopError(f"{path}: it is empty; the JSON of {_MAKERS} was expected")
    return documents


def _impossible(value: object, place: str = "") -> Iterator[str]:
    """Where there are figures that no run can have had."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _impossible(each, f"{place}.{key}" if place else key)
    elif isinstance(value, list):
        for each in value:
            yield from _impossible(each, place)
    elif isinstance(value, int | float) and value:
        size = -value if value < 0 and _SIGNED.search(place) else value
        if not _LEAST <= size <= _MOST:
            yield place
