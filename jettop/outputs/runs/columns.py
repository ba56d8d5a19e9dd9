"""The columns of the table of runs, as people read them."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from jettop.analysis.comparison import Comparison, Row
from jettop.analysis.run_means import ABOVE_IDLE, ENERGY, RATE, Mean
from jettop.analysis.schema import VerdictEntry
from jettop.model.units import format_duration, format_energy, format_share, three_digits
from jettop.outputs.grid import Grid
from jettop.outputs.wording import noun

BEST, UNKNOWN = "*", "–"
SETTINGS = {
    "device": ("Device", ""),
    "power_mode": ("Mode", ""),
    "precision": ("Prec.", ""),
    "engine": ("On", ""),
    "batch": ("Batch", ""),
    "gpu_mhz": ("GPU", "MHz"),
    "emc_mhz": ("EMC", "MHz"),
    "cpu_mhz": ("CPU", "MHz"),
    "cores": ("Cores", ""),
    "sms": ("SMs", ""),
}
_IN_WORDS = ("name", "device", "power_mode", "precision", "engine", "verdict")
_VERDICTS = {
    "gpu_busy": "busy",
    "mode_capped": "capped",
    "cpu_bound": "CPU-bound",
    "memory_bound": "memory-bound",
    "over_current": "over-current",
}
_POINTS = {"gpu_load_pct": " pt", "cpu_load_pct": " pt", "hottest_c": ""}  # a ratio of these would mislead
_OF_THE_WORK = (RATE, "latency_p50_s", ENERGY, ABOVE_IDLE)

Write = Callable[[Mean], str]


class Column(NamedTuple):
    """A cell for each row, under a title and a unit."""

    key: str
    title: str
    unit: str
    cells: Sequence[str]


def as_grid(columns: Sequence[Column], *, stacked: bool = False) -> Grid:
    """If `stacked`, the units have a row of their own, which keeps the columns narrow."""
    headings = [each.title if stacked else f"{each.title} {each.unit}".strip() for each in columns]
    rows = list(zip(*([each.unit] * stacked + [*each.cells] for each in columns), strict=True))
    return Grid(headings, rows, [place for place, each in enumerate(columns) if each.key in _IN_WORDS])


def columns_of(table: Comparison, *, brief: bool = False) -> list[Column]:
    """If `brief`, they are for a screen: figures line up, and a verdict is a word or two."""
    rows = table.rows
    columns = [Column("name", "Run", "", [row.name for row in rows])]
    if len({len(row.runs) for row in rows}) > 1:
        columns.append(Column("repeats", "n", "", [str(len(row.runs)) for row in rows]))
    for key in table.differing:
        columns.append(Column(key, *SETTINGS[key], [getattr(row.settings, key) or UNKNOWN for row in rows]))
    for key, title, unit, write in _figures(rows):
        if any(key in row.figures for row in rows):
            columns.append(Column(key, title, unit, _cells(table, key, write, brief)))
    if any(verdicts := [_verdict(row, brief) for row in rows]):
        columns.append(Column("verdict", "Verdict", "", [each or UNKNOWN for each in verdicts]))
    if len(rows) == 2:
        return [each._replace(cells=[*each.cells, _change(each.key, *rows)]) for each in columns]
    return columns


def unit_of(rows: Sequence[Row]) -> str:
    """What they count, such as `image`; nothing if they count no work."""
    works = [run.workload for row in rows for run in row.runs if run.workload]
    return noun(*works) if works else ""


def rate_text(per_s: float) -> str:
    return f"{per_s:,.{0 if per_s >= 9999.95 else 1 if per_s >= 10 else 2 if per_s >= 1 else 3}f}"


def _figures(rows: Sequence[Row]) -> Iterator[tuple[str, str, str, Write]]:
    def plain(write: Callable[[float], str]) -> Write:
        return lambda figure: figure.sign + write(figure.mean)

    def share(figure: Mean) -> str:
        return format_share(figure.mean, figure.sign)

    unit = unit_of(rows)
    yield RATE, "Rate", f"{unit}s/s", plain(rate_text)
    yield "latency_p50_s", "p50", "ms", plain(lambda seconds: three_digits(1000 * seconds))
    yield "power_w", "Power", "W", plain(three_digits)
    yield ENERGY, "Energy", f"/{unit}", plain(format_energy)
    yield ABOVE_IDLE, "Above idle", f"/{unit}", plain(format_energy)
    yield "share_of_peak", "Of", "peak", share
    yield "share_of_bandwidth", "Of mem.", "peak", share
    if not unit:
        yield "duration_s", "Time", "", plain(format_duration)
        # Only then can the totals be of the same work.
        if rows[0].runs[0].command and len({tuple(run.command) for row in rows for run in row.runs}) == 1:
            yield "energy_j", "Energy", "in all", plain(format_energy)
        yield "energy_above_idle_j", "Above idle", "in all", plain(format_energy)
    yield "gpu_load_pct", "GPU", "busy", plain("{:.0f}%".format)
    yield "cpu_load_pct", "CPU", "busy", plain("{:.0f}%".format)
    yield "hottest_c", "Max", "°C", plain("{:.1f}".format)
    if not unit:
        yield "ram_used_mib", "RAM", "GiB", plain(lambda mib: f"{mib / 1024:.1f}")


def _cells(table: Comparison, key: str, write: Write, brief: bool) -> list[str]:
    has_spread = key in (RATE, ENERGY, "energy_j") or (key == "power_w" and not unit_of(table.rows))
    values, tails = [], []
    for row in table.rows:
        figure = row.figures.get(key)
        values.append(BEST * table.is_best(row, key) + write(figure) if figure else UNKNOWN)
        tails.append(f" ±{figure.spread:.0%}" if figure and has_spread and len(row.runs) > 1 else "")
    width = max(map(len, tails)) * brief
    return [value + tail.ljust(width) for value, tail in zip(values, tails, strict=True)]


def _verdict(row: Row, brief: bool) -> str:
    def short(verdict: VerdictEntry) -> str:
        word = _VERDICTS.get(verdict.kind, verdict.kind.replace("_", " "))
        return word + "?" * ("likely" in verdict.title.lower())

    words = (short(verdict) if brief else verdict.title for verdict in row.verdicts)
    return ", ".join(dict.fromkeys(filter(None, (row.failure, *words))))


def _change(key: str, before: Row, after: Row) -> str:
    """From the first of two rows to the second. Bounds have none, nor has work that is not the same."""
    if key == "name":
        return "change"
    old, new = before.figures.get(key), after.figures.get(key)
    if not (old and new) or old.sign or new.sign or (key in _OF_THE_WORK and before.task != after.task):
        return ""
    if key == "energy_above_idle_j":  # a total, of work that may differ
        return ""
    if key in _POINTS:
        return f"{new.mean - old.mean:+.{0 if _POINTS[key] else 1}f}{_POINTS[key]}"
    return _ratio_text(new.mean / old.mean) if old.mean > 0 and not key.startswith("share") else ""


def _ratio_text(ratio: float) -> str:
    return f"×{three_digits(ratio)}" if ratio >= 2 else f"{ratio - 1:+.{int(abs(ratio - 1) < 0.0995)}%}"
