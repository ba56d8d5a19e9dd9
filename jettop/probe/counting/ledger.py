"""What the hooks of all libraries share: the cost of a call, a store of costs, and the reports."""

from __future__ import annotations

import os
import sys
import threading
from time import monotonic
from typing import Any, Callable, Hashable, Iterable, Mapping, NamedTuple
from weakref import WeakKeyDictionary

from ..labels import Engine, ItemUnit, Precision
from ..reporter import by_hand
from .found import FoundModel

MAX_COSTS = 4096
MAX_REPORTS = 32  # each has a file and a thread
NEW_SHAPES = "calls with ever new shapes"

_FREE_S = 2.0  # of counting, and after that only this share of the program's time:
_SHARE = 0.02
_LEAST_WAIT_S = 0.001

# Better names than a library can give, for the objects that are called. Ultralytics knows its model's file.
names: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


class Place(NamedTuple):
    """Where operations run, and in which precision, if that is known."""

    engine: Engine
    precision: Precision | None


class Cost(NamedTuple):
    """What one call does. Its items belong to the first place, and operations are None if unknown."""

    items: float
    ops: tuple[tuple[Place, float | None], ...]
    uncounted: tuple[str, ...] = ()  # short names of what was left out
    unit: ItemUnit = "items"
    of_images: bool = False

    @classmethod
    def of(
        cls, items: float, ops: Mapping[Place, float], uncounted: Iterable[str] = (), unit: ItemUnit = "items"
    ) -> Cost:
        """The place with the most operations comes first. With none at all, there is nothing to report."""
        parts = sorted(((place, n) for place, n in ops.items() if n), key=lambda part: -part[1])
        return cls(items, tuple(parts), tuple(sorted(set(uncounted))), unit)

    @classmethod
    def unknown(cls, items: float, place: Place, why: str, unit: ItemUnit = "items") -> Cost:
        return cls(items, ((place, None),), (why,), unit)


class Costs(dict):  # type: ignore[type-arg]
    """The cost of each kind of call that has been counted. Its size and the time spent on it are bounded."""

    _began = monotonic()
    _spent_s = 0.0  # by every library together

    @staticmethod
    def may_count() -> bool:
        """If not, report the call's items, with NEW_SHAPES as uncounted."""
        return Costs._spent_s < _FREE_S + _SHARE * (monotonic() - Costs._began)

    def keep(self, key: Hashable, cost: Any, spent_s: float) -> None:
        Costs._spent_s += spent_s
        if len(self) >= MAX_COSTS:
            self.clear()
        self[key] = cost


_reports: dict[tuple[str, Place, ItemUnit], FoundModel] = {}
_uncounted: set[str] = set()
_notice: FoundModel | None = None  # says what is uncounted, for as long as there is no other report to say it
_failed: set[str] = set()
_waited_at = 0.0
_lock = threading.RLock()


def record(name: str, cost: Cost, started: float) -> None:
    """Reports a call of the model `name`, which began at that monotonic time and has just ended."""
    if _program_reports():
        return
    items = cost.items
    for place, ops in cost.ops:
        report = _reports.get((name, place, cost.unit)) or _open(name, place, cost, started)
        if report.of_images and items and not cost.of_images:
            report.took_other_items()
        if cost.uncounted:
            report.could_not_count(cost.uncounted)
        report.called(items, ops, started)
        items = 0


def waited(started: float) -> None:
    """The program has waited for the GPU since that time. A wait that returns at once shows no work."""
    global _waited_at
    if monotonic() - started > _LEAST_WAIT_S:
        for (_, place, _), report in list(_reports.items()):
            if place.engine != "cpu":
                report.waited(started, _waited_at)
    _waited_at = monotonic()


def cannot_count(what: str) -> None:
    """Names work that belongs to no one call. From now on, every count of this process is a lower bound."""
    global _notice
    with _lock:
        if what not in _uncounted:
            _uncounted.add(what)
            if not _reports:
                program = os.path.basename(getattr(sys, "argv", [""])[0]) or "python"
                _notice = _notice or FoundModel(program, None, "gpu", "items", monotonic())
                _notice.could_not_count([what])
            for report in _reports.values():
                report.could_not_count([what])


def failed(library: str, error: BaseException) -> None:
    """A fault of ours ends the counting of that library, and nothing else."""
    if _is_from_a_signal(error):
        raise error
    _failed.add(library)
    try:  # noqa: SIM105
        cannot_count(f"{library}, after the probe's {type(error).__name__}")
    except Exception:
        pass


def guarded(library: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """For a hook's own code, never the program's. After an exception, each such function gives None."""

    def guard(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            if library not in _failed:
                try:
                    return function(*arguments)
                except Exception as error:
                    failed(library, error)
            return None

        return call

    return guard


def _is_from_a_signal(error: BaseException) -> bool:
    """The program's own handler may raise at any moment, such as for a timeout, and so in our code too."""
    import signal
    import traceback

    handlers = (signal.getsignal(number) for number in signal.valid_signals())
    codes = {getattr(getattr(handler, "func", handler), "__code__", None) for handler in handlers}
    return any(frame.f_code in codes for frame, _ in traceback.walk_tb(error.__traceback__))


def _open(name: str, place: Place, cost: Cost, started: float) -> FoundModel:
    with _lock:
        key = name if len(_reports) < MAX_REPORTS else "others", place, cost.unit
        if key not in _reports:
            _reports[key] = FoundModel(
                key[0], place.precision, place.engine, cost.unit, started, cost.of_images
            )
            _reports[key].could_not_count(_uncounted)
            if _notice:
                _notice.close()
        return _reports[key]


def _program_reports() -> bool:
    """Its own count stands, or work would be counted twice. It may use either name of the package."""
    return bool(by_hand or getattr(sys.modules.get("jettop.probe.reporter"), "by_hand", None))


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_after_fork)
