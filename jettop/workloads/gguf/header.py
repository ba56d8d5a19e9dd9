"""Reads the settings and the list of tensors at the start of a GGUF file, and none of its weights."""

import os
import re
import stat
from collections.abc import Callable, Mapping, Sequence
from struct import Struct
from typing import Any, NamedTuple

from jettop.model.errors import JettopError
from jettop.workloads.gguf.formats import TYPE_NAMES

ReadAt = Callable[[str, int, int], bytes]  # path, offset, size. Short only at the end; raises OSError.

# These hold for all the parts of a model together. Real ones reach about a quarter of each.
MAX_MIB = 64
MAX_TENSORS = 8192
MAX_VALUES = 8192  # that are kept
MAX_STRINGS = 3_000_000  # that are passed over
MAX_PARTS = 128

_CHUNK = 128 << 10  # a larger one stays in memory, and a smaller one takes more calls over ssh
_LONGEST_KEPT = 256  # bytes of a string, or elements of an array
_NUMBERS = {kind: Struct(f"<{code}") for kind, code in enumerate("BbHhIif?  Qqd") if code != " "}
_STRING, _ARRAY = 8, 9
_U32, _U64 = _NUMBERS[4], _NUMBERS[10]
_FIRST_PART = re.compile(r"(.*)-00001(-of-\d{5}\.gguf)", re.DOTALL)
_DAMAGED = "the model's file is damaged"


class Tensor(NamedTuple):
    name: str
    shape: Sequence[int]
    type: str  # as ggml names it: "Q8_0"


class Header(NamedTuple):
    metadata: Mapping[str, object]  # without the tokenizer; a value too long to keep is None
    tensors: Sequence[Tensor]


def read_file(path: str, offset: int, size: int) -> bytes:
    """A `ReadAt` for this machine."""
    if "\0" in path or not stat.S_ISREG(os.stat(path).st_mode):  # to open a device may start it
        raise OSError("not a regular file")
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        file.seek(offset)
        return file.read(size)


def read_header(path: str | os.PathLike[str], read: ReadAt = read_file) -> Header:
    """Of a split model, give the first part. The text of an error can follow "no FLOPS, as"."""
    reader, path = _Reader(read), os.fspath(path)
    metadata, tensors = reader.header(path)
    parts = metadata.get("split.count")
    if isinstance(parts, int) and parts > 1:
        if not (named := _FIRST_PART.fullmatch(path)):
            raise JettopError("the model's file is not named as the first of its parts")
        if parts > MAX_PARTS:
            raise JettopError(f"the model has over {MAX_PARTS} parts")
        for part in range(2, parts + 1):
            tensors += reader.header(f"{named[1]}-{part:05}{named[2]}")[1]
    return Header(metadata, tensors)


class _Allowance:
    def __init__(self, most: int, description: str) -> None:
        self._left, self._description = most, description

    def spend(self, amount: int) -> None:
        self._left -= amount
        if self._left < 0:
            raise JettopError(f"the model's header has over {self._description}")


class _Reader:
    """Goes forwards through one file after another, holding a chunk at a time."""

    def __init__(self, read: ReadAt) -> None:
        self._read = read
        self._bytes = _Allowance(MAX_MIB << 20, f"{MAX_MIB} MiB")
        self._tensors = _Allowance(MAX_TENSORS, f"{MAX_TENSORS:,} tensors")
        self._values = _Allowance(MAX_VALUES, f"{MAX_VALUES:,} values")
        self._strings = _Allowance(MAX_STRINGS, f"{MAX_STRINGS:,} strings")

    def header(self, path: str) -> tuple[dict[str, object], list[Tensor]]:
        self._path, self._chunk = path, b""
        self._start = self._at = 0  # of the chunk in the file, and of the next byte in the chunk
        if self._take(4) != b"GGUF":
            raise JettopError("the model's file is not GGUF")
        if (version := self._number(_U32)) not in (2, 3):
            raise JettopError(f"the model's file is of GGUF version {version}, not 2 or 3")
        tensors, keys = self._number(_U64), self._number(_U64)
        self._tensors.spend(tensors)
        self._values.spend(keys)
        metadata = {}
        for _ in range(keys):
            key = self._string() or ""
            value = self._value(self._number(_U32))
            if not key.startswith("tokenizer."):
                metadata[key] = value
        return metadata, [self._tensor() for _ in range(tensors)]

    def _tensor(self) -> Tensor:
        name, dimensions = self._string(), self._number(_U32)
        if name is None or dimensions > 5:
            raise JettopError(_DAMAGED)
        shape = tuple(self._number(_U64) for _ in range(dimensions))
        kind, _offset = self._number(_U32), self._number(_U64)
        return Tensor(name, shape, TYPE_NAMES.get(kind) or f"type {kind}")

    def _value(self, kind: int) -> object:
        if kind == _STRING:
            return self._string()
        if kind != _ARRAY:
            return self._number(_layout(kind))
        kind, count = self._number(_U32), self._number(_U64)
        if kind == _STRING:
            self._skip_strings(count)
        elif count > _LONGEST_KEPT:
            self._at += count * _layout(kind).size
        else:
            self._values.spend(count)
            return [self._number(_layout(kind)) for _ in range(count)]
        return None

    def _skip_strings(self, count: int) -> None:
        """A tokenizer has up to 800,000, so the inner loop is kept bare."""
        self._strings.spend(count)
        unpack = _U64.unpack_from
        while count:
            self._fill(8)
            chunk, at, last = self._chunk, self._at, len(self._chunk) - 8
            while count and at <= last:
                at += 8 + unpack(chunk, at)[0]
                count -= 1
            self._at = at

    def _string(self) -> str | None:
        if (size := self._number(_U64)) <= _LONGEST_KEPT:
            return self._take(size).decode(errors="replace")
        self._at += size
        return None

    def _number(self, layout: Struct) -> Any:
        return layout.unpack(self._take(layout.size))[0]

    def _take(self, size: int) -> bytes:
        self._fill(size)
        self._at += size
        return self._chunk[self._at - size : self._at]

    def _fill(self, size: int) -> None:
        if self._at + size <= len(self._chunk):
            return
        self._bytes.spend(self._at)
        self._start, self._at, self._chunk = self._start + self._at, 0, b""
        try:
            self._chunk = self._read(self._path, self._start, _CHUNK)
        except OSError as error:
            raise JettopError(f"the model's file cannot be read ({error.strerror or error})") from None
        if len(self._chunk) < size:
            raise JettopError("the model's file is cut short")


def _layout(kind: int) -> Struct:
    if kind not in _NUMBERS:
        raise JettopError(_DAMAGED)
    return _NUMBERS[kind]
