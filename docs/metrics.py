"""Writes docs/reference/metrics.md from the catalogue: python docs/metrics.py"""

import re
from pathlib import Path

from jettop.model.metrics import CATALOGUE

INTRODUCTION = """\
# Metrics

These names are the same in `snapshot --json`, `export`, `summary` and Python. What could not be read is
left out, and is never 0. Rows also carry `time_s`, the seconds since the first row, and if the source has a
clock, an ISO 8601 `timestamp`, with no zone if the log gave none. Derived metrics are computed on load and
never recorded, so a better spec improves old files. Capitals in a name stand for a number or a lower-case
name, as in `cpu.0.load_pct` and `temp.gpu_c`. A row of simulated data also has `simulated`, which is 1,
whatever `--metrics` picks.

| Name | Unit | Meaning | Derived | Prometheus, after `jetson_` |
|---|---|---|---|---|
"""


def page():
    def row(metric):
        name = re.sub(r"\{(\w+)\}", lambda part: part[1].upper(), metric.name)
        series = metric.series and f"`{metric.series}`"
        return f"| `{name}` | {metric.unit.symbol} | {metric.help} | {'yes' * metric.derived} | {series} |\n"

    return INTRODUCTION + "".join(map(row, CATALOGUE))


if __name__ == "__main__":
    (Path(__file__).parent / "reference/metrics.md").write_text(page(), encoding="utf-8")
