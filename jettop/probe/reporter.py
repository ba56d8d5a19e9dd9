"""Counts a program's work, and keeps its report file up to date."""

from __future__ import annotations

import _thread
import atexit
import json
import os
import sys
import threading
import warnings
from collections import deque
from contextlib import ExitStack, suppress
from time import monotonic
from typing import Any, SupportsFloat, TypeVar, get_args

from .folder import LINGER_S, MAX_TEXT, SHORTEST_SPAN_S, ReportWriter, is_watched, sweep
from .labels import Engine, Precision

_REPORT_EVERY_S = 0.25
_MOST_AT_ONCE = 1e15

by_hand: set[Reporter] = set()  # the open ones that the program made itself
_open: set[Reporter] = set()
_sweep_at = 0.0
_Self = TypeVar("_Self", bound="Reporter")


class Reporter:
    """A running workload, and afterwards its totals. A figure that cannot be known is None."""

    _patience_s = 0.005  # between reports that add() makes; none in a worker, since a pool kills those
    _is_by_hand = True
    _more = ""  # a subclass's keys, each with a comma after it

    ops: float | None
    _phases: int
    _ended: float | None
    _writer: ReportWriter | None

    def __init__(
        self, name: str, ops_per_item: float | None, precision: str | None, engine: str = "gpu"
    ) -> None:
        self.name, self.ops_per_item, self.precision = short_text(name), ops_per_item, precision
        self._labels = json.dumps({"name": self.name, "precision": precision, "engine": engine})[1:-1]
        self._phase = "null"
        self._reset()
        processes = sys.modules.get("multiprocessing.process")
        self._is_worker = bool(processes and processes.parent_process())
        _open.add(self)
        if self._is_by_hand:
            by_hand.add(self)
        self._start_reporting()

    def add(self, items: SupportsFloat = 1) -> None:
        """Count items that are finished. Safe from any thread; anything but a positive number is ignored."""
        try:
            amount = float(items)
        except Exception:
            return
        if 0 < amount < _MOST_AT_ONCE:
            self.count(amount, self.ops_per_item and amount * self.ops_per_item)

    def count(self, items: float, ops: float | None) -> None:
        """Count work whose operations vary from item to item. The figures are not checked."""
        with self._lock:
            if self._ended is None:
                self.items += items
                if ops is not None:
                    self.ops = (self.ops or 0) + ops
                self._counted = monotonic()
                if self._counted >= self._report_at:  # the program may be killed before the next report
                    self._report_at_once()

    def phase(self, name: str) -> ExitStack:
        """Name what happens from now on. In a `with`, the phase before it returns afterwards."""
        restore = ExitStack()
        restore.callback(self._begin_phase, self._phase)
        self._begin_phase(json.dumps(short_text(name)))
        return restore

    def _begin_phase(self, name: str) -> None:
        """Its time and the count so far let a reader place it between two samples."""
        with self._lock:
            if self._ended is None and name != self._phase:
                at_s = self.duration_s
                if self._phase != "null":
                    self._phase_ended_s = at_s
                self._phase, self._phases = name, self._phases + (name != "null")
                self._phase_start = (
                    f'"phase_start":{{"at_s":{at_s:.6f},"items":{self.items},'
                    f'"ended_s":{self._phase_ended_s:.6f},"number":{self._phases}}},'
                )
                if self._writer:
                    self._report()

    def close(self) -> None:
        with self._lock:
            if self._ended is not None:
                return
            self._begin_phase("null")
            self._ended = monotonic()
            _open.discard(self)
            by_hand.discard(self)
            self._closing.set()
            if self._writer:
                self._report()
                self._writer.close()
                _clear_up(self._writer.folder)

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def duration_s(self) -> float:
        return (self._ended or monotonic()) - self._started

    @property
    def items_per_s(self) -> float:
        return self.items / self.duration_s if self.items else 0.0

    @property
    def ops_per_s(self) -> float | None:
        return self.ops and self.ops / self.duration_s

    def __repr__(self) -> str:
        return f"<workload {self.name!r}: {self.items:g} items in {self.duration_s:.3g} s>"

    def _reset(self) -> None:
        self.items, self.ops = 0.0, 0.0 if self.ops_per_item else None
        self._lock = threading.RLock()  # a signal handler may call add() in the middle of add()
        self._closing = threading.Event()
        self._started = self._counted = self._report_at = monotonic()
        self._ended = self._writer = None
        self._phase_start, self._phase_ended_s, self._phases = "", 0.0, 0
        self._counts = deque([(self._counted, self._count())], maxlen=4)
        self._earlier = self._count()

    def _begin_anew_in_child(self) -> None:
        """A forked child reports only what it adds itself, in a file of its own, from its first add()."""
        if self._writer:
            self._writer.close()
        self._reset()
        self._is_worker = True

    def _report_at_once(self) -> None:
        self._report_at = self._counted + (0 if self._is_worker else self._patience_s)
        if self._writer:
            self._report()
        else:
            self._start_reporting()

    def _start_reporting(self) -> None:
        self._writer = ReportWriter()
        self._report()
        with suppress(RuntimeError):  # no more threads are allowed; the totals still count
            _thread.start_new_thread(
                self._keep_reporting, ()
            )  # unlisted, for programs that join every thread
        # The children of multiprocessing end without running atexit's handlers.
        if self._is_worker and (util := sys.modules.get("multiprocessing.util")):
            util.Finalize(self, self.close, exitpriority=0)

    def _keep_reporting(self) -> None:
        while not self._closing.wait(_REPORT_EVERY_S):
            with self._lock:
                if self._ended is None:
                    self._pick_earlier()
                    self._report()

    def _pick_earlier(self) -> None:
        """A recent count lets a reader work out the present rate from a single report."""
        if self._counted > self._counts[-1][0]:
            self._counts.append((self._counted, self._count()))
        old_enough = [count for at, count in self._counts if at <= self._counted - SHORTEST_SPAN_S]
        self._earlier = old_enough[-1] if old_enough else self._counts[0][1]

    def _count(self) -> str:
        ops = "null" if self.ops is None else self.ops
        return f'"counted_s":{self._counted - self._started:.6f},"items":{self.items},"ops":{ops}'

    def _report(self) -> None:
        assert self._writer
        state = '"locked"' if self._ended is None else '"done"'
        self._writer.write(
            f'{{{self._labels},"phase":{self._phase},{self._phase_start}"elapsed_s":{self.duration_s:.6f},'
            f'{self._count()},"earlier":{{{self._earlier}}},{self._more}{state}:true}}'.encode()
        )


def checked(ops_per_item: Any, precision: Any, engine: Any) -> tuple[float | None, str | None, str]:
    """The arguments of `workload()`. Nothing may raise into the program, so a wrong one is left out."""
    ops = None
    with suppress(TypeError, ValueError, OverflowError):
        ops = float(ops_per_item) if 0 < float(ops_per_item) < 1e20 else None
    if ops is None and ops_per_item is not None:
        _leave_out(f"ops_per_item={ops_per_item!r} is not a positive number")
    words = []
    for argument, given, names in ("precision", precision, Precision), ("engine", engine, Engine):
        words.append(next((name for name in get_args(names) if name == str(given).lower()), None))
        if words[-1] is None and given is not None:
            _leave_out(f"{argument}={given!r} is not one of {get_args(names)}")
    return ops, words[0], words[1] or "gpu"


def _leave_out(why: str) -> None:
    warnings.warn(f"jettop: {why}; left out", stacklevel=4)


def short_text(value: object) -> str:
    """Short, and without the lone surrogates of a file name, which JSON cannot hold."""
    return str(value)[:MAX_TEXT].encode(errors="replace").decode()


def _clear_up(folder: str) -> None:
    """While someone reads, reports linger, and going through them at every end would be slow."""
    global _sweep_at
    if monotonic() >= _sweep_at or not is_watched(folder):
        _sweep_at = monotonic() + LINGER_S
        sweep(folder)


def _close_all() -> None:
    for reporter in list(_open):
        reporter.close()


def _after_fork() -> None:
    for reporter in _open:
        reporter._begin_anew_in_child()


atexit.register(_close_all)
os.register_at_fork(after_in_child=_after_fork)
