"""Each core's load, clock and governor, and whether jetson_clocks has locked the clocks."""

import re

from jettop.model import facts as fact
from jettop.model.sample import Draft
from jettop.sources.board.files import Frame, Texts
from jettop.sources.board.readers.gpu import clock_folder
from jettop.sources.board.readers.reader import Reader

STAT = "/proc/stat"

_CPUS = "/sys/devices/system/cpu"
_ONLINE = f"{_CPUS}/online"
_PRESENT = f"{_CPUS}/present"
_SETTINGS = ("scaling_governor", "scaling_min_freq", "scaling_max_freq")
_TICKS = re.compile(r"^cpu(\d{1,3})" + r" (\d{1,20})" * 8, re.M)
_RANGE = re.compile(r"\b(\d{1,3})(?:-(\d{1,3}))?\b")


class Cpu(Reader):
    """The reader of the CPU cores. Load is the change in /proc/stat between two samples."""

    DISCOVER = (STAT, _PRESENT, *(f"{_CPUS}/cpu[0-9]*/cpufreq/{name}" for name in _SETTINGS))
    CHECKS = (_ONLINE,)

    def __init__(self) -> None:
        super().__init__()
        self._ticks: dict[int, tuple[int, int]] | None = None
        self._loads: dict[int, float] = {}

    def configure(self, discovered: Texts) -> None:
        ticks = _ticks(discovered.text(STAT))
        if self._ticks is None:
            self._ticks = ticks
        online = _cores(discovered.text(_ONLINE)) or set(ticks)
        cores = sorted(_cores(discovered.text(_PRESENT)) | online | set(ticks))
        self._metrics = [(n, f"cpu.{n}.on", f"cpu.{n}.clock_mhz", f"cpu.{n}.load_pct") for n in cores]
        self.paths = [STAT, _ONLINE]
        for core, _, clock, _ in self._metrics:
            self.numbers[clock] = _cpufreq(core, "scaling_cur_freq"), 1e3
        for core in online:
            if governor := discovered.text(_cpufreq(core, "scaling_governor")):
                self.facts[fact.cpu_governor(core)] = governor
        self.checks += [_cpufreq(core, "scaling_governor") for core in sorted(online)]
        # jetson_clocks moves the limits of every core, so those of one show it.
        self.checks += [_cpufreq(0, "scaling_min_freq"), _cpufreq(0, "scaling_max_freq")]
        if locked := _clocks_locked(discovered, online):
            self.facts[fact.CLOCKS_LOCKED] = locked

    def read(self, frame: Frame, draft: Draft) -> None:
        ticks = _ticks(frame.texts.text(STAT))
        online = _cores(frame.texts.text(_ONLINE)) or set(ticks)
        self._update_loads(ticks)
        readings = draft.readings
        for core, on, clock, load in self._metrics if online else ():
            readings[on] = float(core in online)
            if core not in online:
                readings.pop(clock, None)  # its cluster's, not its own
            elif core in self._loads:
                readings[load] = self._loads[core]

    def _update_loads(self, ticks: dict[int, tuple[int, int]]) -> None:
        before, loads = self._ticks or {}, {}
        for core in ticks.keys() & before.keys():
            busy, idle = ticks[core][0] - before[core][0], ticks[core][1] - before[core][1]
            if busy == idle == 0 and core in self._loads:  # samples can come faster than the kernel counts
                loads[core] = self._loads[core]
            elif busy >= 0 and busy + idle > 0:
                loads[core] = round(100 * busy / (busy + max(0, idle)), 1)
        self._ticks, self._loads = ticks, loads


def _cpufreq(core: int, name: str) -> str:
    return f"{_CPUS}/cpu{core}/cpufreq/{name}"


def _cores(ranges: str) -> set[int]:
    """Those in `0-3,6`."""
    return {
        core for first, last in _RANGE.findall(ranges) for core in range(int(first), int(last or first) + 1)
    }


def _ticks(stat: str) -> dict[int, tuple[int, int]]:
    """Busy and idle ticks. Waiting for I/O is idle, and guest time is already inside user time."""
    found = {}
    for row in _TICKS.findall(stat):
        core, user, nice, system, idle, iowait, irq, softirq, steal = map(int, row)
        found[core] = user + nice + system + irq + softirq + steal, idle + iowait
    return found


def _clocks_locked(discovered: Texts, online: set[int]) -> str | None:
    """jetson_clocks keeps no flag. It raises the minimum of the GPU and of every core to the maximum."""
    gpu = clock_folder(discovered)
    paths = [(_cpufreq(core, "scaling_min_freq"), _cpufreq(core, "scaling_max_freq")) for core in online]
    paths.append((f"{gpu}/min_freq", f"{gpu}/max_freq"))
    limits = [(discovered.number(lowest), discovered.number(highest)) for lowest, highest in paths]
    known = [lowest >= highest for lowest, highest in limits if lowest and highest]
    if not all(known):
        return "no"
    return "yes" if online and len(known) == len(limits) else None
