"""The files of a remote board: the calls to board.sh that read them, and the decoding of its answers."""

import errno
import os
import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from math import inf
from shlex import quote
from typing import NamedTuple

from jettop.sources.board.files import STUCK, Failure, Files, Frame, Plan, Texts, decode, failure_of, is_wild
from jettop.sources.board.pacing import RESTING_LOAD, ROUND_S, FrameSchedule, LoadRead, LoadSchedule
from jettop.sources.board.readers.identity import DEVICE_TREES, PACKAGES
from jettop.sources.board.stuck import StuckFiles
from jettop.sources.pool import DaemonPool, TimedFuture
from jettop.sources.remote.link import Answer, Link, Worker

_LISTING_S = 30.0
_PROMPT_S = 0.5

_LOAD_SLOT_S = 0.2  # without bash, each wait costs the board a process
_ROUND_LATE_S = 0.2
_ROUND_BLOCKED_S = 2.0
_MOST_ROUNDS = 4  # under way at once, as on a slow link

_NOT_PLAIN = re.compile(r"[^\w/.,:@*\[\]-]+", re.ASCII)
ERRNOS = {os.strerror(number).encode(): number for number in errno.errorcode}
_COMPLAINT = b"grep: "


class RemoteFiles(Files):
    """The files of a remote board, while one link lasts. Raises LinkError once it has ended.

    Each frame is asked for when it is due, so that none piles up behind a slow link.
    `with_each_frame` adds its own questions to that packet.
    """

    def __init__(self, link: Link, interval_s: float, with_each_frame: Callable[[], None]) -> None:
        self._link = link
        self._interval_s = interval_s
        self._with_each_frame = with_each_frame
        self._batches = _BatchReader(link)
        # A round is asked for as the one before ends, whose answer may still be on its way.
        self._new_load_reader = partial(_LoadReader, link, Worker(link, "loads", most_open=2), interval_s)
        self._loads = self._new_load_reader()
        self._frames: FrameSchedule | None = None
        self._round_ends_at = 0.0
        self._pool = DaemonPool("jettop checks")
        self._checking: TimedFuture[Texts] | None = None
        self.read_at = 0.0  # when the board read the latest frame: halfway from the question to the answer
        self._closed = False

    def fetch(self, patterns: Iterable[str]) -> Texts:
        patterns = list(patterns)
        plain = [pattern for pattern in patterns if not is_wild(pattern)]
        return self._batches.start(dict.fromkeys([*plain, *self.find(filter(is_wild, patterns))]))()

    def find(self, patterns: Iterable[str]) -> list[str]:
        # Only `*` and `[…]` are left for the shell to act on.
        words = ["." + _NOT_PLAIN.sub(lambda text: quote(text[0]), pattern) for pattern in patterns]
        if not words:
            return []
        answer = self._link.ask(f"existing {' '.join(words)}", brief=True)
        if not self._link.wait(answer.done, _LISTING_S):
            raise self._link.lost()
        lines = answer.result().decode(errors="surrogateescape").split("\n")
        return list(dict.fromkeys(line[1:] for line in lines if line.startswith("./")))

    def largest_processes(self, count: int) -> Callable[[], list[str] | None]:
        answer = self._link.ask(f"largest {count}")

        def statuses() -> list[str] | None:
            if not answer.done():
                return None
            lines = re.sub(r"(?m)^[^:]*:", "", decode(answer.result()))  # without their paths
            return re.split(r"(?m)^(?=Name:)", lines)

        return statuses

    def next_frame(self, plan: Plan) -> Frame | None:
        if self._closed:
            return None
        frames = self._frames = self._frames or FrameSchedule(self._interval_s)
        while self._round_ends_at < frames.due:
            self._sleep_until(self._round_ends_at)
            self._start_round(plan, frames.due)
        self._sleep_until(due := frames.due)
        has_checks, asked_at = frames.advance(), time.monotonic()
        with self._link.in_one_packet():
            finish_batch = self._batches.start(plan.paths, repeats=True)
            self._with_each_frame()
            self._start_round(plan, frames.due)
        if has_checks and not self._checking:
            self._checking = self._pool.submit(partial(self.fetch, plan.checks))
        texts = finish_batch()
        self.read_at = (asked_at + time.monotonic()) / 2
        if has_checks:
            self._retry_blocked(plan)
        return Frame(texts, self._loads.take(due), self._take_checks(frames.due))

    def close(self) -> None:
        self._closed = True
        self._link.close()
        self._pool.close()

    def _take_checks(self, next_due: float) -> Texts | None:
        """They take two round trips, so on a slow link they come with a later frame."""
        checking = self._checking
        if not (checking and checking.wait(max(0.0, next_due - time.monotonic()))):
            return None
        self._checking = None
        return checking.result()

    def _retry_blocked(self, plan: Plan) -> None:
        self._batches.retry_replaced()
        if plan.load and (self._loads.is_blocked or self._batches.stuck.holds(plan.load)):
            self._batches.start([plan.load])()  # sets it aside, or tries it again
            self._loads = self._new_load_reader()

    def _start_round(self, plan: Plan, due: float) -> None:
        """Asks for the reads of the load up to the next frame, or for a second if that is far off."""
        now = time.monotonic()
        self._round_ends_at = due if due - now < 1.5 * ROUND_S else now + ROUND_S
        if plan.load and not self._batches.stuck.holds(plan.load):
            self._loads.start_round(plan.load, self._round_ends_at, may_gate=plan.power is not None)

    def _sleep_until(self, moment: float) -> None:
        self._link.wait(lambda: False, moment - time.monotonic())


class _BatchReader:
    """Reads many files with one process on the board. If that blocks, it finds the files to set aside."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self.stuck = StuckFiles[bytes](_PROMPT_S)
        self._inodes: dict[str, Answer] = {}  # of each file, when it was set aside
        self._worker = Worker(link, "frames")

    def start(self, paths: Collection[str], *, repeats: bool = False) -> Callable[[], Texts]:
        """Asks for the files, and returns the call that waits for them.

        The board remembers a batch that `repeats`, so that its paths cross the link once.
        """
        self.stuck.prompt_s = _PROMPT_S + self._link.round_trip_s
        aside = list(filter(self.stuck.holds, paths)) if self.stuck.reads else []
        asked = [path for path in paths if path not in aside]
        ask = self._worker.ask if repeats else self._link.ask
        answer = ask(_read_command(asked) if asked else ":", brief=True)
        return partial(self._finish, answer, asked, aside)

    def retry_replaced(self) -> None:
        """Brings back each file that has been replaced, since the read of the old one may never end."""
        inodes = {path: self._ask_inode(path) for path in list(self._inodes) if self.stuck.holds(path)}
        self._wait_for(inodes.values())
        for path, now in inodes.items():
            before = self._inodes[path]
            if before.done() and now.done() and before.result() != now.result():
                self.stuck.reads.pop(path, None)

    def _finish(self, answer: Answer, asked: list[str], aside: list[str]) -> Texts:
        self._wait_for([answer])
        texts = texts_of(asked, answer.result()) if answer.done() else self._read_separately(asked)
        for path in aside:
            output = self.stuck.read(path, partial(self._link.ask, _read_command([path])))
            texts.update(texts_of([path], output) if isinstance(output, bytes) else {path: output})
        return texts

    def _read_separately(self, paths: Sequence[str]) -> Texts:
        """With a process for each and all at once, since a bus that hangs takes many files with it."""
        with self._link.in_one_packet():
            answers = {path: self._link.ask(_read_command([path])) for path in paths}
        self._wait_for(answers.values())
        texts = Texts()
        for path, answer in answers.items():
            if answer.done():
                texts.update(texts_of([path], answer.result()))
            else:
                self._inodes[path] = self._ask_inode(path)
                self.stuck.reads[path], texts[path] = answer, STUCK
        return texts

    def _ask_inode(self, path: str) -> Answer:
        return self._link.ask(f"ls -diL {_quoted(path)}")

    def _wait_for(self, answers: Collection[Answer]) -> None:
        """The board keeps the time, so that a slow link is not taken for a blocked file."""
        if not self._link.wait(partial(_all_done, answers), _PROMPT_S):
            timer = self._link.ask(f"sleep {_PROMPT_S}")
            self._link.wait(lambda: timer.done() or _all_done(answers), timeout_s=60.0)


class _Round(NamedTuple):
    answer: Answer
    reads: list[LoadRead]
    ends_at: float


class _LoadReader:
    """Reads the GPU's load in rounds. The board times the reads of a round, so jitter plays no part."""

    def __init__(self, link: Link, worker: Worker, interval_s: float) -> None:
        self._link, self._worker = link, worker
        # It is never told that the GPU has gated, since more reads may cost a process each.
        self._schedule = LoadSchedule(min(_LOAD_SLOT_S, interval_s))
        self._rounds: list[_Round] = []
        self._loads: list[tuple[float, str]] = []
        self._rests_until = -inf

    @property
    def is_blocked(self) -> bool:
        overdue = time.monotonic() - _ROUND_BLOCKED_S - self._link.slack_s
        return any(each.ends_at < overdue and not each.answer.done() for each in self._rounds)

    def start_round(self, path: str, ends_at: float, *, may_gate: bool) -> None:
        now, schedule = time.monotonic(), self._schedule
        self._collect(now)
        if self.is_blocked or len(self._rounds) >= _MOST_ROUNDS:
            return
        if may_gate and schedule.rests_at(ends_at):
            self._rests_until = ends_at
            return
        reads = schedule.round(ends_at)
        moments = [now, *(moment for moment, _ in reads)]
        waits = " ".join(f"{later - earlier:.3f}" for earlier, later in pairwise(moments))
        self._rounds.append(_Round(self._worker.ask(f"readings {_quoted(path)} {waits}"), reads, ends_at))

    def take(self, until: float) -> list[tuple[float, str]]:
        """The reads of the rounds that were to end by then, as a frame holds them."""
        due = [each.answer for each in self._rounds if until - _ROUND_BLOCKED_S < each.ends_at <= until]
        self._link.wait(partial(_all_done, due), _ROUND_LATE_S + self._link.round_trip_s)
        self._collect(until)
        loads, self._loads = self._loads, []
        return loads or ([RESTING_LOAD] if self._rests_until >= until and not due else [])

    def _collect(self, until: float) -> None:
        for each in [each for each in self._rounds if each.ends_at <= until and each.answer.done()]:
            self._rounds.remove(each)
            words = each.answer.result().decode(errors="replace").split(" ")  # empty where a read failed
            self._loads += self._schedule.note(each.reads, (word or None for word in words))


def _all_done(answers: Iterable[Answer]) -> bool:
    return all(answer.done() for answer in answers)


def _quoted(path: str) -> str:
    return quote(f".{path}")


def _read_command(paths: Sequence[str]) -> str:
    if list(paths) == [PACKAGES]:
        return f"package {_quoted(PACKAGES)} nvidia-l4t-core"
    has_nuls = any(path.startswith(DEVICE_TREES) for path in paths)
    return f"{'contents_with_nuls' if has_nuls else 'contents'} {' '.join(map(_quoted, paths))}"


def texts_of(paths: Sequence[str], output: bytes) -> Texts:
    """Decodes the output of board.sh's `contents` for these paths."""
    texts = Texts()
    for path, content in zip(paths, split((f".{path}" for path in paths), output), strict=True):
        if isinstance(content, bytes):
            if path.startswith(DEVICE_TREES):  # BusyBox's grep ends a line at a NUL
                content = re.sub(rb"[\1\n]", b"\0", content)
            texts[path] = decode(content)
        elif content:
            texts[path] = content
    return texts


def split(names: Iterable[str], output: bytes) -> Iterator[bytes | Failure | None]:
    """What grep found in each of the files that it was given, in order. None where there is no such file."""
    lines = (line for line in output.split(b"\n") if line.startswith((b"./", _COMPLAINT + b"./")))
    line = next(lines, b"")
    for name in names:
        label, content = name.encode(errors="surrogateescape") + b":", []
        while line.startswith(label):
            content.append(line[len(label) :])
            line = next(lines, b"")
        if line.startswith(_COMPLAINT) and line.startswith(label, len(_COMPLAINT)):
            yield failure_of(OSError(ERRNOS.get(line.rpartition(b": ")[2], errno.EIO), ""))
            line = next(lines, b"")
        else:
            yield b"\n".join(content)
