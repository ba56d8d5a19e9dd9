"""Which earlier run a run is compared with, and what makes the two unlike."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from math import isclose

from msgspec.structs import replace

from jettop.analysis.runs.figures import Figure
from jettop.analysis.runs.schema import RunEntry

_GROW_WITH_WORK = ("energy_j", "duration_s")
_SAME_WORK = 0.01


class Baseline:
    """The runs of one stored summary."""

    def __init__(self, path: str, runs: Sequence[RunEntry]) -> None:
        self.path, self.runs = path, runs
        self._by_file: defaultdict[str, list[tuple[list[str], RunEntry]]] = defaultdict(list)
        for run in runs:
            parts = _from_the_end(run.name)
            self._by_file[parts[0]].append((parts, run))

    def match(self, name: str) -> RunEntry | str:
        """The only run, or the one whose name ends most like this one; else, why there is none."""
        if len(self.runs) == 1:
            return self.runs[0]
        parts = _from_the_end(name)
        best = self._by_file.get(parts[0], [])
        for depth, part in enumerate(parts):  # every list ends in "/", so none runs out while it matches
            if not (closer := [each for each in best if each[0][depth] == part]):
                break
            best = closer
        if len(best) == 1:
            return best[0][1]
        return f"the baseline has {len(best) or 'no'} runs of this name, among its {len(self.runs)}"


def _from_the_end(name: str) -> list[str]:
    """Folders may differ, since the baseline was made in another checkout."""
    return ["/", *name.split("/")][::-1]


def paired_tests(before: RunEntry, now: RunEntry) -> list[tuple[RunEntry | str, RunEntry]]:
    """Each test of either run with its namesake in the other, or why it has none. The lead is first."""
    earlier, later = _tests_by_name(before), _tests_by_name(now)
    if len(earlier) == len(later) == 1 or not (before.workload and now.workload):
        return [(before, now)]
    pairs: list[tuple[RunEntry | str, RunEntry]] = [
        (earlier.pop(key, "the baseline has no test of this name"), test) for key, test in later.items()
    ]
    pairs.sort(key=lambda pair: pair[1] is not now)
    if pairs[0][1] is not now:  # it lies beyond the tests that a summary lists
        pairs.insert(0, (before, now))
    return pairs + [(gone, replace(now, workload=None)) for gone in earlier.values()]


def _tests_by_name(run: RunEntry) -> dict[tuple[str | None, int], RunEntry]:
    """Namesakes are numbered."""
    seen, found = Counter[str | None](), {}
    for test in run.tests():
        name = test.workload.name if test.workload else None
        seen[name] += 1
        found[name, seen[name]] = test
    return found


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
        if figure.name in _GROW_WITH_WORK and not isclose(_items(before), _items(now), rel_tol=_SAME_WORK):
            yield "the runs did different amounts of work; compare the rate, or the energy per item"
    if figure.needs_power and before.energy and now.energy and _rails(before) != _rails(now):
        yield f"the baseline's power is that of {_rails(before)}, and this run's of {_rails(now)}"


def differences(before: RunEntry, now: RunEntry) -> Iterator[str]:
    """Sentences on what differs but may be the very change that is tested."""
    if before.started and (before.name, before.started) == (now.name, now.started):
        yield "The baseline is this same run."
    settings: dict[str, tuple[object, object]] = {
        "module": (before.device, now.device),
        "power mode": (", ".join(before.power_modes), ", ".join(now.power_modes)),
    }
    if before.workload and now.workload:
        settings["precision"] = before.workload.precision, now.workload.precision
        if not (before.is_older or now.is_older):
            settings["engine"] = before.workload.engine, now.workload.engine
            settings["batch"] = before.workload.batch, now.workload.batch
    for setting, (was, present) in settings.items():
        if was != present:
            yield f"The {setting} was {was or 'not known'}, and is now {present or 'not known'}."
    if now.workload and not before.workload:
        yield "The baseline has no workload."


def _items(run: RunEntry) -> float:
    works = filter(None, (test.workload for test in run.tests()))
    return sum((each.items_per_s or 0) * (each.duration_s or 0) for each in works)


def _modules(run: RunEntry) -> set[str | None]:
    return {run.device, *run.device_candidates}


def _names(names: str | None) -> set[str]:
    """Workloads that add up are listed in the order in which they began."""
    return set((names or "").split(", "))


def _rails(run: RunEntry) -> str:
    rails = {*run.energy.rails, *run.energy.fallback_rails} if run.energy else ()
    return " + ".join(sorted(rails)).upper()
