"""Runs tegrastats as our own child, for as long as it gives readings that the board's files lack."""

import os
import shutil
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from math import inf
from typing import Protocol

from jettop.model import facts as fact
from jettop.model.sample import Draft, silence_limit_s

# The shell ends the child when our end of its input closes, which the kernel does even on kill -9.
# (`tegrastats --stop` would end the user's.)
_WITH_A_LIFELINE = '"$@" </dev/null & exec >&-; read -r _; kill -9 $!; wait; kill -9 0'
_SHORTEST_INTERVAL_MS = 100
# tegrastats reads the GPU's load for each line, which restarts the 0.5 s after which an idle GPU rail-gates.
_IDLE_INTERVAL_MS = 1000
_IDLE_AFTER_S = 5.0
_TRIAL_LINES = 5
_FIRST_RETRY_S = 1.0
_LONGEST_RETRY_S = 60.0
_HUNG_AFTER_SILENCES = 3
_PIPE_BYTES = 65536

_SOUGHT = ("gpu.load_pct", "gpu.clock_mhz", "emc.load_pct", "emc.clock_mhz")
_WITHOUT_A_LOAD = {"engine.ape", "engine.se"}
# Where the files give any of these, one that is missing belongs to a core or a zone that is off.
_FROM_FILES_OR_NOT_AT_ALL = ("cpu.", "temp.")


class Child(Protocol):
    """One run of tegrastats, here or on a remote board."""

    def new_lines(self) -> list[bytes] | None:
        """Without waiting. None once it has ended."""

    def end(self) -> None: ...


class LocalChild:
    """One run of tegrastats on this machine. It ends with jettop, however jettop ends.

    It is run through a descriptor, whose number becomes its name. Beside a process named tegrastats, the
    user's `tegrastats --start` would log nothing, and their `--stop` could end the wrong one.
    """

    def __init__(self, program: str, arguments: list[str]) -> None:
        import subprocess

        line_buffered = [stdbuf, "-oL"] if (stdbuf := shutil.which("stdbuf")) else []
        with open(shutil.which(program) or program, "rb") as image:
            nameless = f"/proc/self/fd/{image.fileno()}"
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _WITH_A_LIFELINE, "jettop", *line_buffered, nameless, *arguments],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                pass_fds=[image.fileno()],
                start_new_session=True,  # away from the terminal and its Ctrl-C
            )
        assert self._process.stdin
        assert self._process.stdout
        self._lifeline, self._output = self._process.stdin, self._process.stdout
        os.set_blocking(self._output.fileno(), False)
        self._unfinished = b""

    def new_lines(self) -> list[bytes] | None:
        try:
            chunk = os.read(self._output.fileno(), _PIPE_BYTES)
        except BlockingIOError:
            return []
        *lines, self._unfinished = (self._unfinished[-_PIPE_BYTES:] + chunk).split(b"\n")
        return lines if chunk else None

    def end(self) -> None:
        import subprocess

        # Closing the pipe is not enough, since a fork of this program may hold it open too.
        with suppress(BrokenPipeError), self._lifeline, self._output:
            self._lifeline.write(b"\n")
        with suppress(subprocess.TimeoutExpired):  # one that is blocked in a driver dies when it returns
            self._process.wait(timeout=0.5)


class Tegrastats:
    """The supplement that fills gaps from tegrastats. It ends the child if a few lines fill none."""

    def __init__(
        self,
        spawn: Callable[[list[str]], Child],
        interval_s: float,
        *,
        is_root: bool,
        slack_s: Callable[[], float] = lambda: 0.0,
    ) -> None:
        self._spawn = spawn
        self._is_root = is_root
        self._interval_ms = self._child_ms = max(_SHORTEST_INTERVAL_MS, round(interval_s * 1000))
        self._silence_s, self._slack_s = silence_limit_s(interval_s), slack_s
        self._lock = threading.RLock()  # `close` comes from any thread
        self._child: Child | None = None
        self._futile: set[str] = set()
        self._line: dict[str, float] = {}
        self._line_at = self._polled_at = self._start_at = self._awake_at = -inf
        self._useless_lines = 0
        self._retry_s = _FIRST_RETRY_S

    @property
    def awaiting(self) -> bool:
        return self._child is not None and not self._line

    @property
    def _fresh_s(self) -> float:
        return self._silence_s + self._slack_s()

    def add_to(self, draft: Draft) -> None:
        with self._lock:
            now, missing = time.monotonic(), _gaps(draft.readings)
            interval_ms = self._pace(draft, now)
            if self._child is None and now >= self._start_at and self._worth_trying(missing, draft):
                self._line, self._useless_lines = {}, 0
                self._line_at = self._polled_at = now
                self._start(interval_ms, now)
            is_new = self._poll(now)
            if self._child and interval_ms != self._child_ms:  # the last line serves meanwhile
                self._end(again_at=now)
                self._start(interval_ms, now)
            if now - self._line_at <= self._fresh_s:
                _fill(draft, self._line)
            if is_new:
                self._judge(missing, _gaps(draft.readings))

    def close(self) -> None:
        with self._lock:
            self._end(again_at=inf)

    def _worth_trying(self, missing: set[str], draft: Draft) -> bool:
        """Whether there is an untried gap. Without root, tegrastats cannot fill one that needs root."""
        untried = missing - self._futile
        reasons = (fact.why_missing("engine" if gap.startswith("engine") else gap) for gap in untried)
        return any(self._is_root or reason not in draft.facts for reason in reasons)

    def _pace(self, draft: Draft, now: float) -> int:
        """The child's interval: ours while the GPU is awake anyway, else one that lets it gate."""
        if draft.readings.get("gpu.load_pct") or draft.facts.get(fact.GPU_RAIL_GATING) == "disabled":
            self._awake_at = now
        return max(self._interval_ms, _IDLE_INTERVAL_MS if now - self._awake_at > _IDLE_AFTER_S else 0)

    def _start(self, interval_ms: int, now: float) -> None:
        try:
            self._child, self._child_ms = self._spawn(["--interval", str(interval_ms)]), interval_ms
        except OSError:  # out of memory or of processes, for now
            self._back_off(now)

    def _poll(self, now: float) -> bool:
        if self._child is None:
            return False
        from jettop.sources.tegrastats.grammar import parse_line

        lines = self._child.new_lines()
        # A line may have waited in the pipe since the last look, so it counts as that old.
        earliest, self._polled_at = self._polled_at, now
        if line := next(filter(None, map(parse_line, reversed(lines or []))), None):
            if self._line:  # one line alone is no proof that it will last
                self._retry_s = _FIRST_RETRY_S
            self._line, self._line_at = line, earliest
        elif lines is None or now - self._line_at > _HUNG_AFTER_SILENCES * self._fresh_s:
            self._back_off(now)
        return line is not None and now - earliest <= self._fresh_s

    def _judge(self, before: set[str], after: set[str]) -> None:
        self._useless_lines = 0 if before - after else self._useless_lines + 1
        if self._useless_lines >= _TRIAL_LINES:
            self._futile |= before
            self._line = {}
            self._end(again_at=-inf)

    def _back_off(self, now: float) -> None:
        self._end(again_at=now + self._retry_s)
        self._retry_s = min(2 * self._retry_s, _LONGEST_RETRY_S)

    def _end(self, again_at: float) -> None:
        child, self._child = self._child, None
        self._start_at = again_at
        if child:
            child.end()


def _gaps(readings: Mapping[str, float]) -> set[str]:
    """What tegrastats may know that these readings lack: metrics, and the groups `rail` and `engine`."""
    engines = [name for name in readings if name.startswith("engine.")]
    running = {name.removesuffix(".on") for name in engines if name.endswith(".on") and readings[name]}
    missing = {*_SOUGHT, *(f"{engine}.load_pct" for engine in running - _WITHOUT_A_LOAD)} - readings.keys()
    groups = {"engine": bool(engines), "rail": any(name.startswith("rail.") for name in readings)}
    return missing | {group for group, found in groups.items() if not found}


def _fill(draft: Draft, line: Mapping[str, float]) -> None:
    """Adds the readings of one fresh line. Those from the board's files come first."""
    readings = draft.readings
    settled = [
        group for group in _FROM_FILES_OR_NOT_AT_ALL if any(name.startswith(group) for name in readings)
    ]
    # The line is older than the files, so it may still show an engine that has since stopped.
    settled += [
        name[:-2] for name, on in readings.items() if not on and name.endswith(".on") and name != "gpu.on"
    ]
    prefixes = tuple(settled)
    for name, value in line.items():
        if not name.startswith(prefixes):
            readings.setdefault(name, value)
