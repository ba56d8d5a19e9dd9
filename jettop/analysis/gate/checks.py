"""Checks runs against conditions and a baseline. What cannot be vouched for never passes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import msgspec

from jettop.analysis.gate.baseline import Baseline, differences, obstacles, paired_tests
from jettop.analysis.gate.fail_if import Limit
from jettop.analysis.runs.document import Document
from jettop.analysis.runs.figures import PARTIAL_POWER, Figure, Reading, figure_named
from jettop.analysis.runs.names import labels_of
from jettop.analysis.runs.schema import RunEntry
from jettop.model.errors import JettopError
from jettop.model.work import listed

Result = Literal["pass", "fail", "cannot check"]

# What a comparison of one run shows, whether or not a condition names it.
_HEADLINE = (
    "workload.items_per_s",
    "workload.latency_s.p50",
    "workload.energy_per_item_j",
    "workload.power_w",
)
_WITHOUT_WORK = ("duration_s", "energy_j", "power.total_w.mean")


class Check(NamedTuple):
    """One figure of one run, beside the baseline's. With no condition on it, it has no result."""

    figure: Figure
    before: Reading | None
    now: Reading | None
    change_pct: float | None  # None where the two cannot be compared
    limit: Limit | None = None
    result: Result | None = None
    why: str = ""  # it cannot be checked, or compared


class Checked(NamedTuple):
    """One run, and what a reader of its checks should know."""

    name: str
    checks: Sequence[Check]
    notes: Sequence[str]


class Outcome(NamedTuple):
    """What a gate has found."""

    runs: Sequence[Checked]
    baseline: str | None
    unread: Sequence[str] = ()  # why some runs could not be read
    absent: str = ""  # the runs that only the baseline has

    @property
    def failures(self) -> list[str]:
        return [f"{run.name}: {why}" for run in self.runs for why in map(_failure, run.checks) if why]

    def enforce(self) -> None:
        if failures := self.failures:
            raise JettopError("\n".join(failures))


@dataclass(frozen=True)
class Gate:
    """The conditions of one command, and the baseline that they compare with."""

    limits: Sequence[Limit]
    baseline: Baseline | None = None

    def __bool__(self) -> bool:
        return bool(self.limits or self.baseline)

    def refuse_early(self, name: str) -> None:
        """Raises if the baseline alone shows that a run of this name could not be checked."""
        if self.baseline is None:
            return
        if isinstance(before := self.baseline.match(name), str):
            raise JettopError(f"cannot compare {name} with {self.baseline.path}: {before}")
        for limit in self.limits:
            if limit.relative and (why := _unfit(limit.figure, before)):
                raise JettopError(f"cannot check {limit.text}: {why}")

    def check(self, named: Sequence[tuple[str, Document]], unread: Sequence[str] = ()) -> Outcome:
        """Each document comes with the name to show for it. `unread` says why other runs have none."""
        if not self:
            return Outcome([], None)
        runs = [(name, msgspec.convert(each, RunEntry)) for name, each in named]
        if self.baseline is None:
            alone = [_checked(*each, "there is no baseline", self.limits, is_brief=True) for each in runs]
            return Outcome(alone, None, unread)
        matches = [self.baseline.match(run.name) for _, run in runs]
        used = set(map(id, matches))
        absent = listed(run.name for run in self.baseline.runs if id(run) not in used)
        checked = [
            test
            for (name, run), before in zip(runs, matches, strict=True)
            for test in self._each_test(name, run, before, is_alone=len(runs) == 1)
        ]
        return Outcome(checked, self.baseline.path, unread, absent)

    def _each_test(
        self, name: str, run: RunEntry, before: RunEntry | str, is_alone: bool
    ) -> Iterator[Checked]:
        """A change in the work is checked for every test of a benchmark, and all else for the lead."""
        pairs = [(before, run)] if isinstance(before, str) else paired_tests(before, run)
        of_any_test = [limit for limit in self.limits if limit.relative and limit.figure.is_of_the_work]
        if self.limits and not of_any_test:
            pairs = pairs[:1]
        labels = labels_of([now if now.workload or isinstance(was, str) else was for was, now in pairs])
        is_brief = bool(self.limits) and not (is_alone and len(pairs) == 1)
        for place, ((was, now), label) in enumerate(zip(pairs, labels, strict=True)):
            yield _checked(
                f"{name} {label}".rstrip(), now, was, of_any_test if place else self.limits, is_brief
            )


def _checked(
    name: str, run: RunEntry, before: RunEntry | str, limits: Sequence[Limit], is_brief: bool
) -> Checked:
    checks = [_judged(limit, _compared(limit.figure, before, run), run) for limit in limits]
    if not is_brief:
        named = {limit.figure.name for limit in limits}
        has_work = run.workload or run.workloads
        usual = (each for each in (_HEADLINE if has_work else _WITHOUT_WORK) if each not in named)
        checks += (check for each in usual if (check := _compared(figure_named(each), before, run)).now)
    return Checked(name, checks, list(_notes(before, run)))


def _compared(figure: Figure, before: RunEntry | str, run: RunEntry) -> Check:
    now = figure.of(run)
    if isinstance(before, str):
        return Check(figure, None, now, None, why=before)
    was = figure.of(before)
    why = next(obstacles(figure, before, run), "") or _unfit(figure, before)
    if why or not (was and now):
        return Check(figure, was, now, None, why=why)
    # Rounded, so that 95 against 100 is 5% down and no more.
    return Check(figure, was, now, round(100 * (now.value - was.value) / abs(was.value), 9))


def _unfit(figure: Figure, before: RunEntry) -> str:
    """Why the baseline has no figure to take a percentage of."""
    if (was := figure.of(before)) is None:
        return f"in the baseline, {figure.why_missing(before)}"
    if why := was.blind or _how_it_failed(before):
        return f"in the baseline, {why}"
    return "" if was.value else f"in the baseline, {figure.name} is 0, which has no percentages"


def _judged(limit: Limit, check: Check, run: RunEntry) -> Check:
    def result(found: Result, why: str = "") -> Check:
        return check._replace(limit=limit, result=found, why=why)

    if (now := check.now) is None:
        return result("cannot check", limit.figure.why_missing(run))
    value, more, less = now.value, now.may_be_more, now.may_be_less
    if limit.relative:
        if check.change_pct is None or check.before is None:
            return result("cannot check", check.why)
        value, was = check.change_pct, check.before
        more, less = _doubt(more, was.may_be_less), _doubt(less, was.may_be_more)
    may_be_worse, may_be_better = (more, less) if limit.is_ceiling else (less, more)
    if limit.breached_by(value):
        return result("cannot check", may_be_better) if may_be_better else result("fail")
    doubt = may_be_worse or now.blind or _how_it_failed(run)
    return result("cannot check", doubt) if doubt else result("pass")


def _doubt(of_this_run: str, of_the_baseline: str) -> str:
    """Why a change is in doubt. Missing rails are no reason, since both runs lack the same ones."""
    doubts = (("", of_this_run), ("in the baseline, ", of_the_baseline))
    return next((where + why for where, why in doubts if why not in ("", PARTIAL_POWER)), "")


def _how_it_failed(run: RunEntry) -> str:
    return run.failure and f"the command failed, with {run.failure}"


def _notes(before: RunEntry | str, run: RunEntry) -> Iterator[str]:
    named = [("This run", run)] + ([] if isinstance(before, str) else [("The baseline", before)])
    for who, each in named:
        if each.simulated:
            yield f"{who} is simulated, and not from a real board (demo: {each.simulated})."
        if each.period_assumed:
            yield f"{who} has no timestamps, so its time and energy rest on an assumed interval."
        if each.overshoot:
            yield f"{who} has a measured rate above what the GPU could do; check its count."
    if not isinstance(before, str):
        yield from differences(before, run)


def _failure(check: Check) -> str:
    if check.limit is None or check.result == "pass":
        return ""
    if check.result == "cannot check" or check.now is None:
        return f"cannot check {check.limit.text}: {check.why}"
    if check.limit.relative and check.before:
        change = f"{check.change_pct:+.4g}% ({check.before.text} to {check.now.text})"
        return f"{check.limit.text} is true, at {change}"
    return f"{check.limit.text} is true, at {check.now.sign}{check.now.value:.7g}"
