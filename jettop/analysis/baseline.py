"""Which earlier run a run is compared with, and what makes the two unlike."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from math import isclose
from operator import eq

from jettop.analysis.figures import Figure
from jettop.analysis.schema import RunEntry

_GROW_WITH_WORK = ("energy_j", "duration_s")
_SAME_WORK = 0.01


class Baseline:
    """The runs of one stored summary."""

    def __init__(self, path: str, runs: Sequence[RunEntry]) -> None:
        self.path, self.runs = path, runs
        self._by_file: defaultdict[str, list[RunEntry]] = defaultdict(list)
        for run in runs:
            self._by_file[_from_the_end(run.name)[0]].append(run)

    def match(self, name: str) -> RunEntry | str:
        """The only run, or the one whose name ends most like this one; else, why there is none."""
        if len(self.runs) == 1:
            return self.runs[0]
        parts = _from_the_end(name)
        alike = self._by_file.get(parts[0], [])
        shared = [sum(takewhile(bool, map(eq, parts, _from_the_end(run.name)))) for run in alike]
        best = [run for run, length in zip(alike, shared, strict=True) if length == max(shared)]
        if len(best) == 1:
            return best[0]
        return f"the baseline has {len(best) or 'no'} runs of this name, among its {len(self.runs)}"


def _from_the_end(name: str) -> list[str]:
    """Folders may differ, since the baseline was made in another checkout."""
    return ["/", *name.split("/")][::-1]


def obstacles(figure: Figure, before: RunEntry, now: RunEntry) -> Iterator[str]:
    """Why a change in the figure would say nothing of whether the work got better or worse."""
    if bool(before.simulated) != bool(now.simulated):
        yield f"{'the baseline' if before.simulated else 'this run'} is simulated, and the other is real"
    if before.device and now.device and not _modules(before) & _modules(now):
        yield f"the baseline is of {before.device}, and this run of {now.device}"
    was, work = before.workload, now.workload
    if was and not work:
        yield "the baseline has a workload, and this run has none"
    if was and work:
        if _names(was.name) != _names(work.name):
            yield f"the baseline's workload is {was.name}, and this run's is {work.name}"
        if was.unit != work.unit and not (before.is_older or now.is_older):
            yield f"the baseline counts {was.unit}, and this run {work.unit}"
        done = [(each.items_per_s or 0) * (each.duration_s or 0) for each in (was, work)]
        if figure.name in _GROW_WITH_WORK and not isclose(*done, rel_tol=_SAME_WORK):
            yield "the runs did different amounts of work; compare the rate, or the energy per item"
    if figure.needs_power and before.energy and now.energy and _rails(before) != _rails(now):
        yield f"the baseline's power is that of {_rails(before)}, and this run's of {_rails(now)}"


def differences(before: RunEntry, now: RunEntry) -> Iterator[str]:
    """Sentences on what differs but may be the very change that is tested."""
    if before.started and (before.name, before.started) == (now.name, now.started):
        yield "The baseline is this same run."
    settings = {
        "module": (before.device, now.device),
        "power mode": (", ".join(before.power_modes), ", ".join(now.power_modes)),
    }
    if before.workload and now.workload:
        settings["precision"] = before.workload.precision, now.workload.precision
        if not (before.is_older or now.is_older):
            settings["engine"] = before.workload.engine, now.workload.engine
    for setting, (was, present) in settings.items():
        if was != present:
            yield f"The {setting} was {was or 'not known'}, and is now {present or 'not known'}."
    if now.workload and not before.workload:
        yield "The baseline has no workload."


def _modules(run: RunEntry) -> set[str | None]:
    return {run.device, *run.device_candidates}


def _names(names: str | None) -> set[str]:
    """Workloads that add up are listed in the order in which they began."""
    return set((names or "").split(", "))


def _rails(run: RunEntry) -> str:
    rails = {*run.energy.rails, *run.energy.fallback_rails} if run.energy else ()
    return " + ".join(sorted(rails)).upper()
