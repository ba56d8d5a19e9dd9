"""Several runs as rows: repeats folded together, and the best among those that did the same work."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from math import inf
from typing import NamedTuple

import msgspec

from jettop.analysis.runs.document import Document
from jettop.analysis.runs.means import ENERGY, RATE, Mean, means_of
from jettop.analysis.runs.names import labels_of, short_names, stem, without_repeat
from jettop.analysis.runs.schema import RunEntry, VerdictEntry
from jettop.analysis.runs.settings import Settings, settings_of
from jettop.analysis.runs.tasks import Task, tasks_of

_LEAST_SPREAD = 0.005  # either way: no two runs agree more closely for a reason
_NUMBER = re.compile(r"[0-9]{1,9}")


@dataclass(frozen=True, eq=False)
class Row:
    """One run or one test of a benchmark, with its repeats."""

    name: str
    runs: Sequence[RunEntry]
    settings: Settings
    task: Task | None

    @cached_property
    def figures(self) -> dict[str, Mean]:
        return means_of(self.runs)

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
        return self.runs[0].failure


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
    run_count: int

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
    names, labels, tests = zip(
        *(
            (name, label, test)
            for name, run in zip(short_names(paths), runs, strict=True)
            for label, test in zip(labels_of(run.tests()), run.tests(), strict=True)
        ),
        strict=True,
    )
    groups = defaultdict[_Alike, list[tuple[str, RunEntry]]](list)
    for name, label, run, settings, task in zip(
        names, labels, tests, settings_of(tests), tasks_of(tests), strict=True
    ):
        work = run.workload and (
            run.workload.name,
            bool(run.workload.items_per_s),
            bool(run.workload.power_w),
        )
        outcome = work, run.simulated, run.failure, bool(run.energy)
        groups[_Alike(without_repeat(name), label, settings, task, outcome)].append((name, run))
    namesakes, rows = Counter((alike.name, alike.test) for alike in groups), []
    for alike, group in groups.items():
        name = group[0][0]
        if len(group) > 1:
            name = alike.name if namesakes[alike.name, alike.test] == 1 else f"{name} +{len(group) - 1}"
        name += f" {alike.test}" * bool(alike.test)
        rows.append(Row(name, [run for _, run in group], alike.settings, alike.task))
    return Comparison(_ordered(rows) if len(rows) > 2 else rows, len(runs))


class _Alike(NamedTuple):
    """What repeats have in common."""

    name: str
    test: str
    settings: Settings
    task: Task | None
    outcome: object


def _ordered(rows: Sequence[Row]) -> list[Row]:
    """As given, but the same work stands together, and `b4` comes before `b16`."""
    by_task = defaultdict[Task | None, defaultdict[str, list[Row]]](lambda: defaultdict(list))
    for row in rows:
        by_task[row.task][_NUMBER.sub("#", row.name)].append(row)
    return [
        row
        for by_name in by_task.values()
        for alike in by_name.values()
        for row in sorted(alike, key=lambda row: [*map(int, _NUMBER.findall(row.name))])
    ]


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
