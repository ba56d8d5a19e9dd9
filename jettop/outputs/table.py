"""A whole timeline as a table: CSV, JSON Lines, or arrays.

A column holds few different values, so each is formatted once, and rows are put together by NumPy.
"""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from math import isfinite
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from jettop.analysis.analyst import Analyst
from jettop.analysis.columns import slabs, view
from jettop.analysis.setup import shown_work
from jettop.model import facts as fact
from jettop.model.errors import MisuseError
from jettop.model.metrics import in_order
from jettop.model.sample import wall_time
from jettop.model.timeline import Timeline, round_float32
from jettop.model.units import printable

Cells: TypeAlias = NDArray[np.bytes_]  # NumPy pads them with NULs to one width

TIME_DECIMALS = 6
SIMULATED = "simulated"  # 1 in the rows of the demo, and absent from all others

_TIMES = ("time_s", "timestamp")
_LABELS = ("precision", "power_mode", "workload", "phase", "uncounted")
_SLAB = 65_536  # rows that are formatted together
_PAGE = 1024  # rows that are joined together, few enough to stay in the cache
_FORMULA_STARTS = ("=", "+", "-", "@")


def pick(analyst: Analyst, patterns: Iterable[str] = ()) -> list[str]:
    """The columns that fit any of the shell patterns, or all. `gpu` also stands for `gpu.*`.

    The mark of simulated data cannot be left out, nor what qualifies the figures of the gauge.
    """
    timeline = analyst.timeline
    names = in_order(name for name in timeline.columns if name not in (*_TIMES, *_LABELS, SIMULATED))
    names += [label for label in _LABELS if any(text for _, text in _label_runs(analyst, label))]
    patterns = list(patterns)
    picked: set[str] = set()
    for pattern in patterns:
        wanted = pattern.lower()
        fitting = {n for n in (*_TIMES, *names) if fnmatchcase(n, wanted) or fnmatchcase(n, f"{wanted}.*")}
        if not fitting:
            groups = ", ".join(dict.fromkeys(name.partition(".")[0] for name in names))
            raise MisuseError(f"no metric in this log fits {pattern!r}\nIts names start with {groups}.")
        picked |= fitting
    mark = [SIMULATED] if any(fact.SIMULATED in facts for _, facts in timeline.fact_changes) else []
    if any(name.startswith("flops.") for name in picked):
        picked |= {"precision", "uncounted"}
    return [name for name in names if name in picked or not patterns] + mark


def _label_runs(analyst: Analyst, label: str) -> Iterator[tuple[int, str | None]]:
    """Each text of a column of words, after the number of rows that have it."""
    if label in ("precision", "power_mode"):
        has_gauge = any(name.startswith("flops.") for name in analyst.timeline.columns)
        for start, stop, setup in analyst.setups():
            yield stop - start, setup.mode_name if label == "power_mode" else setup.precision * has_gauge
        return
    for start, stop, facts in analyst.timeline.fact_spans():
        work = shown_work(facts, analyst.overrides)
        texts = {"workload": work.name, "phase": facts.get(fact.WORKLOAD_PHASE), "uncounted": work.uncounted}
        yield stop - start, texts[label]


def _label_column(analyst: Analyst, label: str) -> tuple[list[str], NDArray[np.integer]]:
    """Its distinct texts, and which of them each row has."""
    lengths, texts = zip(*_label_runs(analyst, label), strict=True)
    places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    which = np.array([places[text] for text in texts], np.min_scalar_type(len(places)))
    return [printable(text or "") for text in places], np.repeat(which, lengths)


def _column(timeline: Timeline, name: str) -> NDArray[np.floating]:
    if name != SIMULATED:
        return view(timeline.columns[name])
    marks = np.full(len(timeline), np.nan, np.float32)
    for start, stop, facts in timeline.fact_spans():
        if fact.SIMULATED in facts:
            marks[start:stop] = 1
    return marks


def as_arrays(analyst: Analyst) -> dict[str, NDArray[Any]]:
    timeline = analyst.timeline
    unit, stamps = _time_unit(timeline), np.empty(len(timeline), object)
    for start, stop in slabs(0, len(timeline)):
        stamps[start:stop] = [
            text.decode() or None for text in _timestamps(timeline, start, stop, unit).tolist()
        ]
    arrays = {"time_s": view(timeline.time_s).round(TIME_DECIMALS), "timestamp": stamps}
    for name in pick(analyst):
        if name in _LABELS:
            texts, places = _label_column(analyst, name)
            arrays[name] = np.array([text or None for text in texts], object)[places]
        else:
            arrays[name] = _as_decimals(_column(timeline, name))
    return arrays


def _as_decimals(column: NDArray[np.floating]) -> NDArray[np.floating]:
    """The numbers that an export spells out. Where the column holds them exactly, it is shared, read-only."""
    distinct = np.unique(column)
    decimals: NDArray[np.floating] = np.fromiter(map(round_float32, distinct), float, len(distinct))
    if not np.array_equal(decimals, distinct, equal_nan=True):
        return decimals.take(_places(distinct, column))
    column.flags.writeable = False
    return column


def as_csv(analyst: Analyst, names: Sequence[str]) -> Iterator[tuple[bytes, float]]:
    """Pieces of the file, each with the share that is then done."""
    yield _csv_line(*_TIMES, *names) + b"\n", 0.0
    yield from _rows(
        analyst, names, lambda name: (b"" if name == "time_s" else b",", b""), _csv_line, b",", b"\n"
    )


def _csv_line(*texts: str) -> bytes:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(map(not_a_formula, texts))
    return line.getvalue().encode()


def as_json_lines(analyst: Analyst, names: Sequence[str]) -> Iterator[tuple[bytes, float]]:
    def around(name: str) -> tuple[bytes, bytes]:
        quote = b'"' if name == "timestamp" else b""
        return b"%b%b:%b" % (b"{" if name == "time_s" else b",", json.dumps(name).encode(), quote), quote

    return _rows(analyst, names, around, lambda text: json.dumps(text).encode(), b"", b"}\n")


def _rows(
    analyst: Analyst,
    names: Sequence[str],
    around: Callable[[str], tuple[bytes, bytes]],
    quoted: Callable[[str], bytes],
    missing: bytes,
    end: bytes,
) -> Iterator[tuple[bytes, float]]:
    """`around` gives what stands before and after a column's value."""

    def cells(name: str, texts: Cells) -> Cells:
        before, after = around(name)
        return np.where(texts == b"", missing, np.char.add(np.char.add(before, texts), after))

    def encoded(name: str) -> tuple[Cells, Callable[[slice], NDArray[np.integer]]]:
        """A column's distinct cells, and a function that gives each row's place among them."""
        if name in _LABELS:
            texts, places = _label_column(analyst, name)
            spelled = cells(name, np.array([text and quoted(text) for text in texts], np.bytes_))
            return spelled, places.__getitem__
        distinct = np.unique(column := _column(timeline, name))
        spelled = cells(name, _texts(map(round_float32, distinct.tolist())))
        return spelled, lambda rows: _places(distinct, column[rows])

    timeline = analyst.timeline
    unit, count, tables = _time_unit(timeline), len(timeline), list(map(encoded, names))
    for start in range(0, count, _SLAB):
        stop = min(count, start + _SLAB)
        every_row = np.arange(stop - start)
        times = _texts(view(timeline.time_s)[start:stop].round(TIME_DECIMALS).tolist())
        # Each column's cells, and which of them each row has.
        columns = [
            (cells("time_s", times), every_row),
            (cells("timestamp", _timestamps(timeline, start, stop, unit)), every_row),
            *((spelled, places_of(slice(start, stop))) for spelled, places_of in tables),
        ]
        columns.append((np.array([end]), np.zeros(stop - start, np.uint8)))
        for page in range(0, stop - start, _PAGE):
            parts = [texts.take(places[page : page + _PAGE]) for texts, places in columns]
            padded = np.hstack([part[:, None].view(np.uint8) for part in parts])
            yield padded.tobytes().translate(None, b"\0"), (start + page + len(padded)) / count


def _places(distinct: NDArray[np.floating], column: NDArray[np.floating]) -> NDArray[np.integer]:
    """Where each value of a column is among its sorted, distinct values."""
    return distinct.searchsorted(column).astype(np.min_scalar_type(len(distinct)))


def _texts(values: Iterable[float]) -> Cells:
    return np.array(
        [repr(value + 0.0).removesuffix(".0") if isfinite(value) else "" for value in values], np.bytes_
    )


def _time_unit(timeline: Timeline) -> str:
    """One for the whole log, as date parsers want every row written alike."""
    return "ms" if (np.modf(view(timeline.timestamp).round(3))[0] > 0).any() else "s"


def _timestamps(timeline: Timeline, start: int, stop: int, unit: str) -> Cells:
    """ISO 8601 in the board's local time; empty where unknown."""
    seconds = view(timeline.timestamp)[start:stop].copy()
    zones = np.zeros(len(seconds), "S9")
    for first, last, facts in timeline.fact_spans():
        if fact.UTC_OFFSET_S in facts and first < stop and last > start:
            rows = slice(max(0, first - start), last - start)
            seconds[rows] += int(facts[fact.UTC_OFFSET_S])
            zones[rows] = wall_time(0, facts).isoformat()[len("1970-01-01T00:00:00") :]
    unknown = np.isnan(seconds)
    milliseconds = np.rint(np.where(unknown, 0, seconds) * 1000)
    moments = milliseconds.astype("datetime64[ms]").astype(f"datetime64[{unit}]")
    return np.where(unknown, b"", np.char.add(moments.astype("S23"), zones))


def not_a_formula(name: str) -> str:
    """A recording can hold any name, and a spreadsheet would run some."""
    name = printable(name)
    return f"'{name}" if name.lstrip().startswith(_FORMULA_STARTS) else name
