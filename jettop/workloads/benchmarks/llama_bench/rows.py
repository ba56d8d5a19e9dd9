"""Reads the tests from llama-bench's Markdown table, JSON, JSON Lines or CSV."""

import csv
import os
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any

import msgspec

from jettop.model.errors import JettopError

_STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"'
_OBJECT = re.compile(rf'\{{\s*"\w+"\s*:[^{{}}"]*(?:{_STRING}[^{{}}"]*){{0,999}}\}}')
_TEST = re.compile(r"(?:pp ?(?P<n_prompt>\d+))?\+?(?:tg ?(?P<n_gen>\d+))?(?: @ d(?P<n_depth>\d+))?")
_ROUNDED = re.compile(r"(\d{1,6}\.?\d*) (M|B|MiB|GiB)")
_UNITS = {"M": 1e6, "B": 1e9, "MiB": 2**20, "GiB": 2**30}
_LONGEST_TEST_S = 366 * 86400
_YEARS = range(1900, 9000)
_CPU_BACKENDS = {"CPU", "BLAS", "ZenDNN"}
# The table's headings, where they are not the names of the other formats' fields.
_HEADINGS = {
    "model_type": "model", "backends": "backend", "n_gpu_layers": "ngl", "n_threads": "threads",
    "split_mode": "sm", "no_kv_offload": "nkvo", "flash_attn": "fa", "devices": "dev", "tensor_split": "ts",
    "tensor_buft_overrides": "ot", "fit_target": "fitt",
}  # fmt: skip
_FIELDS = {heading: field for field, heading in _HEADINGS.items()}
_NOT_A_SETTING = re.compile(r"(model|avg|stddev|samples|test)(_.*)?|t/s|size|params|n_(prompt|gen|depth)")

_Amount = Annotated[float, msgspec.Meta(ge=0, le=1e18)]
_Tokens = Annotated[int, msgspec.Meta(ge=0, le=2**31)]
_Found = Iterator[tuple[int, dict[str, Any]]]  # each test's last line, and its fields


class Row(msgspec.Struct):
    """One test, in llama-bench's own names and with its defaults."""

    avg_ts: _Amount
    line: int
    settings: dict[str, str]  # all that a sweep may vary, besides the title
    model_type: str = ""
    model_filename: str = ""
    model_n_params: _Amount = 0
    model_size: _Amount = 0
    params_rounding: _Amount = 0  # how far the table's two figures may be from the truth
    size_rounding: _Amount = 0
    backends: str = "CUDA"
    devices: str = "auto"
    n_gpu_layers: int = -1  # all
    n_cpu_moe: int = 0
    no_kv_offload: bool = False
    tensor_buft_overrides: str = "none"
    fit_target: int = 0
    n_batch: _Tokens = 2048
    n_ubatch: _Tokens = 512
    type_k: str = "f16"
    type_v: str = "f16"
    n_prompt: _Tokens = 0
    n_gen: _Tokens = 0
    n_depth: _Tokens = 0
    test_time: Annotated[datetime, msgspec.Meta(tz=True)] | None = None
    samples_ns: list[_Amount] = []

    def __post_init__(self) -> None:
        """A test that lies beyond the calendar could not be placed in a log."""
        run_s = max(self.tokens, 1) / self.avg_ts if self.avg_ts else 0.0
        if max(run_s, sum(self.samples_ns) / 1e9) > _LONGEST_TEST_S:
            raise ValueError("a test took over a year")
        if self.test_time and self.test_time.year not in _YEARS:
            raise ValueError(f"a test is dated in the year {self.test_time.year}")

    @property
    def tokens(self) -> int:
        return self.n_prompt + self.n_gen

    @property
    def title(self) -> str:
        parts = [f"{kind}{count}" for kind, count in (("pp", self.n_prompt), ("tg", self.n_gen)) if count]
        return f"{self.model_type} {'+'.join(parts)}{f' @ d{self.n_depth}' if self.n_depth else ''}".strip()

    @property
    def is_on_cpu(self) -> bool:
        has_gpu = not _CPU_BACKENDS.issuperset(self.backends.split(",")) and self.devices != "none"
        return not (has_gpu and self.n_gpu_layers)


def recognises(text: str) -> bool:
    return "avg_ts" in text or bool(re.search(r" t/s *\|", text))


def read_rows(text: str) -> list[Row]:
    """Lines of other kinds are passed over, as where standard error went to the same file."""
    lines = [line.rstrip("\r") for line in text.split("\n")]
    try:
        found = [*_from_json(text)] or [*_from_csv(lines)] or [*_from_table(lines)]
        rows = [_row(line, fields) for line, fields in found]
    except (msgspec.DecodeError, csv.Error, RecursionError) as error:
        raise JettopError(f"llama-bench's output is damaged: {error}") from None
    if not rows:
        raise JettopError("llama-bench finished no test, or its output is not md, json, jsonl or csv")
    return rows


def _row(line: int, fields: dict[str, Any]) -> Row:
    settings = {"model": os.path.basename(str(fields.get("model_filename") or fields.get("size", "")))}
    for field, value in fields.items():
        if not (_NOT_A_SETTING.fullmatch(field) or field.endswith("_rounding")):
            settings[_HEADINGS.get(field, field)] = str(int(value) if isinstance(value, bool) else value)
    return msgspec.convert({**fields, "line": line, "settings": settings}, Row, strict=False)


def _from_json(text: str) -> _Found:
    """Tests are flat objects, so this also reads the array that an interrupted run leaves open."""
    line = counted_to = 0
    for found in _OBJECT.finditer(text):
        line, counted_to = line + text.count("\n", counted_to, found.end()), found.end()
        if '"avg_ts"' in found[0]:
            yield line, msgspec.json.decode(found[0])


def _from_csv(lines: list[str]) -> _Found:
    fields = list[str]()
    for number, line in enumerate(lines):
        if "avg_ts" in line.split(","):
            fields = line.split(",")
        elif fields and line.startswith('"') and len(cells := next(csv.reader([line]))) == len(fields):
            yield number, dict(zip(fields, cells, strict=True))


def _from_table(lines: list[str]) -> _Found:
    fields = list[str]()
    for number, line in enumerate(lines):
        inner = line.strip().strip("|")
        cells = [cell.strip() for cell in inner.split("|")]
        if "t/s" in cells:
            fields = [_FIELDS.get(cell, cell) for cell in cells]
        elif len(cells) > len(fields):  # a pattern of -ot has bars of its own
            cells = [cell.strip() for cell in inner.split(" | ")]
        row: dict[str, Any] = dict(zip(fields, cells, strict=True)) if len(cells) == len(fields) else {}
        if not (rate := re.match(r"\d{1,9}(\.\d+)?", row.get("t/s", ""))):
            continue
        if test := _TEST.fullmatch(row.get("test", "")):
            row |= test.groupdict("0")
        for heading, field in (("params", "model_n_params"), ("size", "model_size")):
            if figure := _ROUNDED.fullmatch(row.get(heading, "")):
                unit = _UNITS[figure[2]]
                row |= {field: float(figure[1]) * unit, f"{heading}_rounding": 0.00501 * unit}
        yield number, {**row, "avg_ts": float(rate[0])}
