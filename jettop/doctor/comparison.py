"""Whether the files and tegrastats agree.

docs/reference/board.md gives the reason for each rule and tolerance.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from jettop.doctor.trial import Look, Readings
from jettop.model.metrics import describe, in_order


class Tolerance(NamedTuple):
    """How far a value of tegrastats may lie outside those of the files: an amount, plus a share of it."""

    amount: float
    share: float = 0.0

    def admits(self, value: float, others: Sequence[float]) -> bool:
        slack = self.amount + self.share * abs(value)
        return bool(others) and min(others) - slack <= value <= max(others) + slack


TOLERANCES = {
    "gpu.load_pct": Tolerance(3),
    "gpu.clock_mhz": Tolerance(1, 0.04),
    "emc.load_pct": Tolerance(2),
    "emc.clock_mhz": Tolerance(1),
    "cpu.{cpu}.load_pct": Tolerance(5),
    "cpu.{cpu}.clock_mhz": Tolerance(1, 0.12),
    "ram.used_mib": Tolerance(4, 0.02),
    "ram.total_mib": Tolerance(1),
    "ram.lfb_count": Tolerance(5, 0.1),
    "swap.used_mib": Tolerance(2),
    "swap.total_mib": Tolerance(1),
    "swap.cached_mib": Tolerance(1),
    "rail.{rail}_w": Tolerance(0.001, 0.05),
    "temp.{zone}_c": Tolerance(1),
    "engine.{engine}.load_pct": Tolerance(3),
    "engine.{engine}.clock_mhz": Tolerance(1, 0.04),
}
_EXACT = Tolerance(0)  # on or off, and the size of a block
_RAIL_STEP_A = 0.02
_USUAL_RAIL_V = 5.0

_IN_NO_KNOWN_FILE = ("iram.", "engine.")  # on some releases, at least
_EMC_LOAD_IN_FILES = tuple(f"{release}." for release in range(28, 37))
_ENGINE_LOADS_IN_FILES = "36."
# No file is known to give the load of NVJPG1.
_ENGINE_LOAD = re.compile(r"engine\.(nvenc|nvdec|nvjpg|vic|ofa|nvdla\d)\.load_pct")


class Outcome(Enum):
    """What a comparison shows. The value is the word for it."""

    AGREE = "agree"
    UNSURE = "unsure"  # it moved too much to tell
    DIFFER = "DIFFER"
    MISSING = "MISSING"  # only tegrastats has it, and the files should
    THEIRS = "theirs"  # only tegrastats has it, and no file is known to


class Pair(NamedTuple):
    """One reading: its values from the files and from tegrastats, and whether they agree."""

    name: str
    ours: Sequence[float]
    theirs: Sequence[float]
    outcome: Outcome

    @property
    def is_fault(self) -> bool:
        return self.outcome in (Outcome.DIFFER, Outcome.MISSING)


def compare(looks: Sequence[Look], l4t: str = "") -> list[Pair]:
    """A pair for each reading that tegrastats has."""
    everything = [readings for look in looks for readings in look.files]
    lines = list(_lines(looks))
    votes: defaultdict[str, list[tuple[float, list[float]]]] = defaultdict(list)
    for line, around in lines:
        for name, value in line.items():
            if _means_the_same(name, line, around):
                votes[name].append((value, _values(name, around)))
    pairs = []
    for name in in_order(votes):
        ours, theirs = _values(name, everything), [value for value, _ in votes[name]]
        tolerance = _tolerance(name, everything)
        near = sum(tolerance.admits(*vote) for vote in votes[name])
        far = sum(not tolerance.admits(value, ours) for value in theirs)
        if not ours and not _should_have(name, l4t):
            outcome = Outcome.THEIRS
        elif far > len(lines) / 2:
            outcome = Outcome.DIFFER if ours else Outcome.MISSING
        else:
            outcome = Outcome.AGREE if near > len(theirs) / 2 else Outcome.UNSURE
        pairs.append(Pair(name, ours, theirs, outcome))
    return pairs


def _lines(looks: Sequence[Look]) -> Iterator[tuple[Readings, list[Readings]]]:
    """Each line, with the files' readings from the line before it to the frame after it."""
    start = 0
    for at, look in enumerate(looks):
        if look.line:
            yield look.line, [readings for each in looks[start : at + 2] for readings in each.files]
            start = at


def _values(name: str, samples: Sequence[Readings]) -> list[float]:
    return [readings[name] for readings in samples if name in readings]


def _means_the_same(name: str, line: Readings, around: Sequence[Readings]) -> bool:
    """For a unit that is powered down, one side may give the clock last set where the other has none."""
    unit = name.rpartition(".")[0]
    # tegrastats gives each GPU cluster's clock. The files have one, which is compared with the fastest.
    if unit.startswith("gpu."):
        return False
    if line.get(f"{unit}.load_pct"):
        return True
    if name == "gpu.clock_mhz":
        return (line[name] == 0) == (0 in _values(name, around))
    if unit.startswith("engine.") and line.get(f"{unit}.on"):
        return set(_values(f"{unit}.on", around)) != {0}
    return True


def _tolerance(name: str, samples: Sequence[Readings]) -> Tolerance:
    tolerance = TOLERANCES.get(describe(name).metric.name, _EXACT)
    if name.startswith("rail."):  # the monitor counts current, so a step is more watts at more volts
        volts = max(_values(name.removesuffix("w") + "v", samples), default=_USUAL_RAIL_V)
        # Held to what a Jetson takes, or a voltage in the wrong unit would excuse itself.
        return tolerance._replace(amount=tolerance.amount + _RAIL_STEP_A * min(abs(volts), 30))
    return tolerance


def _should_have(name: str, l4t: str) -> bool:
    if name == "emc.load_pct":
        return l4t.startswith(_EMC_LOAD_IN_FILES)
    if _ENGINE_LOAD.fullmatch(name):
        return l4t.startswith(_ENGINE_LOADS_IN_FILES)
    return not name.startswith(_IN_NO_KNOWN_FILE)
