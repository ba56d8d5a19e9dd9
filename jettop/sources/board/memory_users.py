"""The programs that hold the most RAM and GPU memory, by name, for a recording."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterable
from math import inf

from jettop.model import facts as fact
from jettop.model.sample import Draft, GpuProcess
from jettop.sources.board.files import Files

_SCAN_EVERY_S = 60.0
_PROCESSES = 24  # enough for a program's workers to add up
_NAMES = 5
_SLIVER = 0.01  # of the RAM: too little to name its user, or to tell more room from less

_FIELD = re.compile(r"^(Name|Pid|RssAnon|VmRSS):[ \t]*(.*?)(?: kB)?$", re.M)


class MemoryUsers:
    """Scans the processes once a minute, and whenever the RAM available has halved or doubled.

    A scan of a thousand costs as much as two samples. So scans are rare, except while memory runs out.
    """

    def __init__(self) -> None:
        self._facts: dict[str, str] = {}
        self._due = -inf
        self._room_mib = 0.0  # at the last scan
        self._scan: Callable[[], list[str] | None] | None = None

    def add_to(self, draft: Draft, files: Files) -> None:
        readings, now = draft.readings, time.monotonic()
        total_mib = readings.get("ram.total_mib", 0.0)
        least_mib = _SLIVER * total_mib
        room_mib = max(
            least_mib, readings.get("ram.available_mib", total_mib - readings.get("ram.used_mib", 0))
        )
        has_moved = not self._room_mib / 2 <= room_mib <= self._room_mib * 2
        if self._scan is None and (has_moved or now >= self._due):
            self._due, self._room_mib = now + _SCAN_EVERY_S, room_mib
            self._scan = files.largest_processes(_PROCESSES)
        if self._scan and (statuses := self._scan()) is not None:
            self._facts, self._scan = _facts(statuses, draft.gpu_processes, least_mib), None
        draft.facts.update(self._facts)


def _facts(statuses: list[str], on_gpu: list[GpuProcess], least_mib: float) -> dict[str, str]:
    processes = [dict(_FIELD.findall(status)) for status in statuses]
    # nvidia-smi has other names than the kernel, and a program's two kinds of memory add up by name.
    names = {each.get("Pid"): each.get("Name") for each in processes}
    users = {
        fact.RAM_USERS: [(each.get("Name", "?"), _resident_mib(each)) for each in processes],
        fact.GPU_USERS: [(names.get(str(pid)) or name, mib or 0) for pid, name, mib in on_gpu],
    }
    return {name: fact.users_text(top) for name in users if (top := _largest(users[name], least_mib))}


def _resident_mib(fields: dict[str, str]) -> float:
    """Mapped files are cache, and are left out where the kernel tells them apart."""
    kib = fields.get("RssAnon") or fields.get("VmRSS", "")
    return int(kib) / 1024 if re.fullmatch(r"[0-9]{1,15}", kib) else 0.0


def _largest(users: Iterable[tuple[str, float]], least_mib: float) -> dict[str, int]:
    """To two digits, so that the facts stay the same while the programs are steady."""
    sums = Counter[str]()
    for name, mib in users:
        sums[name] += round(mib)
    return {name: int(float(f"{mib:.2g}")) for name, mib in sums.most_common(_NAMES) if mib > least_mib}
