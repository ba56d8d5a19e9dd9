"""Names the program that fills a core while the GPU waits, for the advice on a CPU-bound verdict."""

import os
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from math import inf
from pathlib import Path

from jettop.model import facts as fact
from jettop.model.sample import Draft
from jettop.sources.process_stat import read_stat

# The widest readings that the verdict can hold at, and how long its window remembers them.
_CORE_FULL_PCT, _GPU_BUSY_PCT, _WINDOW_S = 80, 85, 5.0
_FILLS_A_CORE = 0.7

Usage = dict[str, tuple[str, float]]  # by PID: its name, and its CPU seconds so far


class BusiestProcess:
    """Scans all processes twice to find the busy ones, and from then on reads only those.

    It reads nothing unless a core is full while the GPU waits.
    """

    STEP_S = 0.25  # at least, since the kernel counts in ticks of 10 ms
    SCAN_EVERY_S = 10.0

    def __init__(self, usage_of: Callable[[Collection[str]], Usage]) -> None:
        """`usage_of` reads the processes with those PIDs, or all if it is given none."""
        self._usage_of = usage_of
        self._watched: Usage = {}
        self._name = ""
        self._was_starved = False
        self._starved_at = self._read_at = self._scanned_at = -inf

    @property
    def awaiting(self) -> bool:
        """Between a scan's two looks."""
        return bool(self._watched) and self._read_at == self._scanned_at

    def add_to(self, draft: Draft) -> None:
        now, is_starved = time.monotonic(), _is_starved(draft.readings)
        if is_starved:
            self._starved_at = now
        if now - self._starved_at > _WINDOW_S:
            self._watched, self._name = {}, ""
        elif self._watched:
            if now - self._read_at >= self.STEP_S:
                self._look(now)
        elif is_starved and self._was_starved and now - self._scanned_at >= self.SCAN_EVERY_S:
            self._scanned_at = now
            self._look(now)
        self._was_starved = is_starved
        if self._name:
            draft.facts[fact.BUSIEST_PROCESS] = self._name

    def close(self) -> None:
        """It holds nothing open."""

    def _look(self, now: float) -> None:
        """Where several programs each fill a core, none is named."""
        before, least_s = self._watched, _FILLS_A_CORE * (now - self._read_at)
        try:
            found = self._usage_of(before)
        except OSError:
            found = {}
        if before:
            found = {p: found[p] for p in before.keys() & found if found[p][1] - before[p][1] >= least_s}
            names = {name for name, _ in found.values()}
            self._name = names.pop() if len(names) == 1 else ""
        self._watched, self._read_at = found, now


def usage_under(proc: Path, pids: Collection[str]) -> Usage:
    found = {}
    for pid in pids or filter(str.isdigit, os.listdir(proc)):
        with suppress(OSError, ValueError, IndexError):  # it may end at any moment
            name, _, used_s, _ = read_stat(f"{proc}/{pid}/stat")
            found[pid] = name.decode(errors="replace"), used_s
    return found


def _is_starved(readings: dict[str, float]) -> bool:
    return readings.get("gpu.load_pct", inf) < _GPU_BUSY_PCT and any(
        value >= _CORE_FULL_PCT and name.startswith("cpu.") and name.endswith(".load_pct")
        for name, value in readings.items()
    )
