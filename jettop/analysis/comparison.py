"""Several runs as rows: repeats folded together, and the best among those that did the same work."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from math import inf
from statistics import fmean
from typing import NamedTuple

import msgspec

from jettop.analysis.document import Document
from jettop.analysis.run_names import short_names, stem, without_repeat
from jettop.analysis.run_settings import Settings, levelled, settings_of
from jettop.analysis.schema import RunEntry, VerdictEntry
from jettop.model.metrics import TOTAL
from jettop.model.units import PRECISIONS

RATE, ENERGY = "items_per_s", "energy_per_item_j"
_LEAST_SPREAD = 0.005  # either way: no two runs agree more closely for a reason
# Those of a model's name that say how its numbers are stored: resnet50_int8, llama 7B Q4_K - Medium.
_FORMATS = re.compile(
    rf"(?<![a-z0-9])({'|'.join(PRECISIONS)}|(all )?b?f(16|32)|mxfp4|[it]?q\d(_[a-z0-9]{{1,3}})+(?![a-z0-9])"
    r"( - (small|medium|large|[\d.]+ bpw))?)(?![a-z0-9])",
    re.IGNORECASE,
)


class Figure(NamedTuple):
    """A mean over repeats, with the least and the most of them."""

    mean: float
    low: float
    high: float
    sign: str = ""  # ≥ or ≤ for a bound, and ~ for what may be off either way

    @property
    def spread(self) -> float:
        """Half of the range, as a share of the mean."""
        return (self.high - self.low) / 2 / self.mean if self.mean else 0.0


class Task(NamedTuple):
    """Runs can be ranked against each other only if theirs is the same."""

    name: str
    unit: str
    simulated: bool
    ops_per_item: float = 0.0


@dataclass(frozen=True, eq=False)
class Row:
    """One run, or the repeats of one."""

    name: str
    runs: Sequence[RunEntry]
    settings: Settings
    task: Task | None

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """Those that every repeat has."""
        each = [dict(_figures(run)) for run in self.runs]
        return {
            key: _folded([one[key] for one in each]) for key in each[0] if all(key in one for one in each)
        }

    @cached_property
    def verdicts(self) -> list[VerdictEntry]:
        """The one that held longest, and then every alarm."""
        shares, found = defaultdict[str, float](float), {}
        for verdict in (verdict for run in self.runs for verdict in run.verdicts):
            shares[verdict.title] += verdict.share
            found[verdict.title] = verdict
        ranked = [found[title] for title in sorted(shares, key=lambda title: -shares[title])]
        return ranked[:1] + [verdict for verdict in ranked[1:] if verdict.alarm]

    @property
    def failure(self) -> str:
        return _failure(self.runs[0])


class Contest(NamedTuple):
    """The two best rows of one task, by one figure."""

    key: str
    first: Row
    second: Row
    clear: bool  # the first beats every other by more than the spread


@dataclass(frozen=True)
class Comparison:
    """The table that every output of several runs shows."""

    rows: Sequence[Row]

    @cached_property
    def differing(self) -> list[str]:
        """The settings that are known to differ."""
        columns = zip(Settings._fields, *(row.settings for row in self.rows), strict=True)
        return [name for name, *values in columns if len(set(values) - {""}) > 1]

    @cached_property
    def contests(self) -> list[Contest]:
        tasks = defaultdict[Task, list[Row]](list)
        for row in self.rows:
            if row.task and not row.failure:
                tasks[row.task].append(row)
        held = (_contest(key, rivals) for rivals in tasks.values() for key in (RATE, ENERGY))
        return [contest for contest in held if contest]

    def is_best(self, row: Row, key: str) -> bool:
        return any(each.clear and each.first is row and each.key == key for each in self.contests)


def compare(documents: Iterable[tuple[str, Document]]) -> Comparison:
    """Takes each run's path and summary."""
    paths, runs = zip(
        *_once_each([(at, msgspec.convert(each, RunEntry)) for at, each in documents]), strict=True
    )
    groups = defaultdict[tuple[object, ...], list[tuple[str, RunEntry, Settings, Task | None]]](list)
    for name, run, settings, task in zip(
        short_names(paths), runs, settings_of(runs), _tasks(runs), strict=True
    ):
        work = run.workload and run.workload.name
        has = frozenset(key for key, _ in _figures(run)) & {RATE, ENERGY, "power_w"}
        alike = without_repeat(name), settings, task, work, run.simulated, _failure(run), has
        groups[alike].append((name, run, settings, task))
    namesakes, rows = Counter(alike[0] for alike in groups), []
    for group in groups.values():
        name, _, settings, task = group[0]
        if len(group) > 1:
            shared = without_repeat(name)
            name = shared if namesakes[shared] == 1 else f"{name} +{len(group) - 1}"
        rows.append(Row(name, [run for _, run, *_ in group], settings, task))
    return Comparison(rows)


def _once_each(runs: Sequence[tuple[str, RunEntry]]) -> Iterator[tuple[str, RunEntry]]:
    """`run --report a.json --record a.jettop > a.txt` is one run, of which the report knows the most."""
    reports = {stem(path): run for path, run in runs if run.command}
    for path, run in runs:
        report = reports.get(stem(path))
        if run.command or not report or not _is_part_of(run, report):
            yield path, run


def _is_part_of(run: RunEntry, report: RunEntry) -> bool:
    if not run.samples:  # a benchmark's output
        return bool(run.workload and report.workload and run.workload.name == report.workload.name)
    try:
        first, second = (datetime.fromisoformat(each.started or "").timestamp() for each in (run, report))
    except ValueError:
        return False
    return -(report.duration_s or 0) <= second - first <= (run.duration_s or 0)


def _tasks(runs: Sequence[RunEntry]) -> list[Task | None]:
    """Namesakes, as of `model.onnx`, are told apart by their operations, if all of them have a count."""
    tasks = [_task(run) for run in runs]
    counts = levelled([_ops_per_item(run) for run in runs])
    uncounted = {task for task, count in zip(tasks, counts, strict=True) if not count}
    return [
        task._replace(ops_per_item=count) if task and task not in uncounted else task
        for task, count in zip(tasks, counts, strict=True)
    ]


def _task(run: RunEntry) -> Task | None:
    if run.workload is None:
        return None
    name, command = run.workload.name or "", [os.path.basename(word) for word in run.command]
    if command[:1] == [name]:  # --items names the work after the program, which may be an interpreter
        name = next((word for word in command if word.endswith((".py", ".sh"))), name)
    bare = re.sub(r"([-_. ])[-_. ]+", r"\1", _FORMATS.sub("", name)).strip("-_. ")
    return Task(bare or name, run.workload.unit, bool(run.simulated))


def _ops_per_item(run: RunEntry) -> float:
    """0 where it is not exact, or not fixed: a token's grows with the context."""
    work = run.workload
    is_exact = work and work.unit == "items" and not work.at_least
    return (
        work.ops_per_s / work.items_per_s if work and is_exact and work.ops_per_s and work.items_per_s else 0
    )


def _failure(run: RunEntry) -> str:
    return f"signal {run.signal}" if run.signal else f"exit {run.exit_code}" if run.exit_code else ""


def _figures(run: RunEntry) -> Iterator[tuple[str, Figure]]:
    for key, value, sign in (*_of_the_log(run), *_of_the_work(run)):
        if value is not None:
            yield key, Figure(value, value, value, sign)


_Found = Iterator[tuple[str, float | None, str]]


def _is_power_partial(run: RunEntry) -> bool:
    return bool(run.energy and run.energy.lower_bound)


def _of_the_log(run: RunEntry) -> _Found:
    def metric(name: str, statistic: str) -> float | None:
        return getattr(run.metrics.get(name), statistic, None)

    power_sign = "≥" * _is_power_partial(run)
    yield "duration_s", run.duration_s or None, "~" * run.period_assumed
    yield "energy_j", run.energy_j, "~" if run.period_assumed else power_sign
    yield "hottest_c", metric("heat.hottest_c", "max"), ""
    yield "ram_used_mib", metric("ram.used_mib", "max"), ""
    if run.workload is None:  # beside work, a mean over the whole log would count the time spent loading it
        yield "power_w", metric(TOTAL, "mean"), power_sign
        yield "gpu_load_pct", metric("gpu.load_pct", "mean"), ""
        yield "cpu_load_pct", metric("cpu.load_pct", "mean"), ""


def _of_the_work(run: RunEntry) -> _Found:
    if (work := run.workload) is None:
        return
    partial, missed = _is_power_partial(run), bool(work.missed)
    yield RATE, work.items_per_s, "≥" * missed
    for rank in ("p50", "p95", "p99"):
        yield f"latency_{rank}_s", getattr(work.latency_s, rank, None), ""
    yield "power_w", work.power_w, "≥" * partial
    yield ENERGY, work.energy_per_item_j, ("", "≥", "≤", "~")[partial + 2 * missed]
    if (rated := run.ladder.get("flops.rated")) and work.engine == "gpu":
        if (measured := run.ladder.get("flops.measured")) is not None:
            yield "share_of_peak", measured / rated, "≥" * work.at_least
        elif (busy := run.ladder.get("flops.busy")) is not None and work.duration_s:
            yield "share_of_peak", busy / rated, "≤"
    if run.bandwidth and run.bandwidth.peak_gb_s:
        yield "share_of_bandwidth", run.bandwidth.gb_s / run.bandwidth.peak_gb_s, "≥" * missed


def _folded(figures: Sequence[Figure]) -> Figure:
    values, signs = [each.mean for each in figures], {each.sign for each in figures} - {""}
    return Figure(fmean(values), min(values), max(values), "~" if len(signs) > 1 else "".join(signs))


def _contest(key: str, rivals: Sequence[Row]) -> Contest | None:
    rows = [row for row in rivals if key in row.figures and row.figures[key].mean > 0]
    if len(rows) < 2:
        return None
    widest = max(row.figures[key].spread for row in rows)

    def reach(row: Row) -> tuple[float, float]:
        """Its worst and best scores. A run that was not repeated may vary as much as any that was."""
        mean, low, high, sign = row.figures[key]
        margin = mean * max(_LEAST_SPREAD, widest * (len(row.runs) == 1))
        low = -inf if sign in ("≤", "~") else min(low, mean - margin)
        high = inf if sign in ("≥", "~") else max(high, mean + margin)
        return (low, high) if key == RATE else (-high, -low)

    first, *others = sorted(rows, key=lambda row: row.figures[key].mean, reverse=key == RATE)
    close = [row for row in others if reach(row)[1] >= reach(first)[0]]
    return Contest(key, first, (close or others)[0], clear=not close)
