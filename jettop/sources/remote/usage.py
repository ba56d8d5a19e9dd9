"""The CPU time of a remote board's processes, and from it the program that fills a core."""

import os
import re
from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

from jettop.sources.board.busiest_process import BusiestProcess, Usage
from jettop.sources.pool import DaemonPool, TimedFuture

_TICKS_PER_S = 100  # USER_HZ, which is fixed on arm64 and x86
_NAMED_AT_ONCE = 32  # for more processes than this, all are read
_ROW = re.compile(r"^(\d{1,9}) \((.*)\) (\d{1,18}) (\d{1,18}) (\d{1,18}) (\d{1,15})$", re.M)


class UsageRow(NamedTuple):
    """One process, as `process_usage` in board.sh lists it."""

    pid: str
    name: str
    used_s: float
    started: str
    pages: int


def usage_rows(listing: str) -> list[UsageRow]:
    return [
        UsageRow(pid, name, (int(user) + int(system)) / _TICKS_PER_S, started, int(pages))
        for pid, name, user, system, started, pages in _ROW.findall(listing)
    ]


class RemoteBusiestProcess(BusiestProcess):
    """Looks in the background, so that no sample waits, and less often, as each look starts processes."""

    STEP_S = 3.0
    SCAN_EVERY_S = 30.0
    awaiting = False  # a snapshot would end before the second look

    def __init__(self, call: Callable[..., bytes]) -> None:
        super().__init__(partial(_usage_of, call))
        self._pool = DaemonPool("busiest process")
        self._looking: TimedFuture[None] | None = None

    def close(self) -> None:
        self._pool.close()

    def _look(self, now: float) -> None:
        if self._looking is None or self._looking.done():
            self._looking = self._pool.submit(partial(super()._look, now))


def _usage_of(call: Callable[..., bytes], pids: Collection[str]) -> Usage:
    listing = os.fsdecode(call("process_usage", *(pids if len(pids) <= _NAMED_AT_ONCE else ())))
    return {row.pid: (row.name, row.used_s) for row in usage_rows(listing)}
