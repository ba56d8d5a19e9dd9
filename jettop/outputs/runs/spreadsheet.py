"""The table of runs as CSV: the same columns whatever the runs, with figures in base units."""

import csv
import io
from collections.abc import Iterator

from jettop.analysis.comparison import ENERGY, RATE, Comparison, Row
from jettop.outputs.table import not_a_formula

_WITH_RANGE = (RATE, ENERGY, "power_w")
_OTHERS = (
    *("latency_p50_s", "latency_p95_s", "latency_p99_s", "share_of_peak", "share_of_bandwidth"),
    *("gpu_load_pct", "cpu_load_pct", "hottest_c", "ram_used_mib", "duration_s", "energy_j"),
)


def as_csv(table: Comparison) -> str:
    rows, text = [dict(_cells(table, row)) for row in table.rows], io.StringIO()
    writer = csv.DictWriter(text, rows[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _written(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def _written(value: str | float | None) -> str:
    return not_a_formula(value) if isinstance(value, str) else "" if value is None else f"{value:.7g}"


def _cells(table: Comparison, row: Row) -> Iterator[tuple[str, str | float | None]]:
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
