"""The table of runs, or of their phases, as CSV: the same columns whatever the runs, in base units."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

from jettop.analysis.runs.comparison import Comparison, Row
from jettop.analysis.runs.document import Document
from jettop.analysis.runs.means import ABOVE_IDLE, ENERGY, RATE
from jettop.analysis.runs.names import short_names
from jettop.outputs.table import not_a_formula

_WITH_RANGE = (RATE, ENERGY, "power_w")
_OTHERS = (
    *("latency_p50_s", "latency_p95_s", "latency_p99_s", "share_of_peak", "share_of_bandwidth"),
    *("gpu_load_pct", "cpu_load_pct", "hottest_c", "ram_used_mib", "duration_s", "energy_j"),
    *("energy_above_idle_j", ABOVE_IDLE),
)
_OF_A_PHASE = ("start_s", "duration_s", "covered_s", "rough", "energy_j", "energy_above_idle_j")
_OF_ITS_WORK = ("items", "ops", RATE, ENERGY)
_MEANS = {"power_w": "power.total_w", "gpu_load_pct": "gpu.load_pct"}

_Cell = str | float | None


def as_csv(table: Comparison) -> str:
    rows = [dict(_cells(table, row)) for row in table.rows]
    return _csv(list(rows[0]), (row.values() for row in rows))


def phases_as_csv(documents: Sequence[tuple[str, Document]]) -> str:
    """Takes each run's path and summary."""
    rows = (
        [
            name,
            phase["name"],
            *map(phase.get, _OF_A_PHASE),
            *(phase["metrics"].get(metric, {}).get("mean") for metric in _MEANS.values()),
            *map((phase["workload"] or {}).get, _OF_ITS_WORK),
        ]
        for name, (_, document) in zip(short_names([path for path, _ in documents]), documents, strict=True)
        for phase in document["phases"]
    )
    return _csv(["run", "phase", *_OF_A_PHASE, *_MEANS, *_OF_ITS_WORK], rows)


def _csv(headings: Sequence[str], rows: Iterable[Iterable[_Cell]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_written, row) for row in (headings, *rows))
    return text.getvalue()


def _written(value: _Cell) -> str:
    return not_a_formula(value) if isinstance(value, str) else "" if value is None else f"{value:.7g}"


def _cells(table: Comparison, row: Row) -> Iterator[tuple[str, _Cell]]:
    work, settings = row.runs[0].workload, row.settings._asdict()
    yield from (("run", row.name), ("repeats", len(row.runs)), ("simulated", row.runs[0].simulated))
    yield from (("workload", work.name if work else None), ("unit", work.unit if work else None))
    for key, value in settings.items():
        yield key, value.lower() if key in ("precision", "engine") else value.removeprefix("≤")
    for key in (*_WITH_RANGE, *_OTHERS):
        figure = row.figures.get(key)
        yield key, figure and figure.mean
        if key in _WITH_RANGE:
            yield from ((f"{key}_min", figure and figure.low), (f"{key}_max", figure and figure.high))
    yield from (("fastest", table.is_best(row, RATE)), ("least_energy", table.is_best(row, ENERGY)))
    yield from (("verdict", " ".join(dict.fromkeys(v.kind for v in row.verdicts))), ("failure", row.failure))
    signs = {key: value[:1] for key, value in settings.items()} | {k: f.sign for k, f in row.figures.items()}
    for heading, sign in (("at_least", "≥"), ("at_most", "≤"), ("approximate", "~")):
        yield heading, " ".join(key for key in signs if signs[key] == sign)
