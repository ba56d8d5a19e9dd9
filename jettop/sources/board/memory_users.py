"""The programs that hold the most RAM and GPU memory, by name, for a recording."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterable
from math import inf

from jettop.model import facts as fact
from jettop.model.sample import Draft
from jettop.sources.board.files import Files

_SCAN_EVERY_S = 60.0
_PROCESSES = 24  # enough for a program's workers to add up
_NAMES = 5
_SLIVER = 0.01  # of the RAM: too little to name its user, or to tell more room from less

_FIELD = re.compile(r"^(Name|RssAnon|VmRSS):[ \t]*(.*?)(?: kB)?$", re.M)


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
            on_gpu = ((process.name, process.memory_mib or 0.0) for process in draft.gpu_processes)
            found = {fact.RAM_USERS: map(_resident, statuses), fact.GPU_USERS: on_gpu}
            largest = {name: _largest(users, least_mib) for name, users in found.items()}
            self._facts = {name: fact.users_text(users) for name, users in largest.items() if users}
            self._scan = None
        draft.facts.update(self._facts)


def _resident(status: str) -> tuple[str, float]:
    """A process's name and MiB. Mapped files are cache, and left out where the kernel tells them apart."""
    fields = dict(_FIELD.findall(status))
    kib = fields.get("RssAnon") or fields.get("VmRSS", "")
    return fields.get("Name", ""), int(kib) / 1024 if re.fullmatch(r"[0-9]{1,15}", kib) else 0.0


def _largest(users: Iterable[tuple[str, float]], least_mib: float) -> dict[str, int]:
    """To two digits, so that the facts stay the same while the programs are steady."""
    sums = Counter[str]()
    for name, mib in users:
        sums[name] += round(mib)
    return {name: int(float(f"{mib:.2g}")) for name, mib in sums.most_common(_NAMES) if mib > least_mib}
