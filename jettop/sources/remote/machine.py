"""Reaches a remote board's processes and servers: calls to board.sh, which fail as local ones do."""

import errno
import os
import re
import threading
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from shlex import join
from typing import NamedTuple, TypeVar

from jettop.sources.remote.files import ERRNOS
from jettop.sources.remote.link import Link, LinkError
from jettop.workloads.servers.machine import MAX_REPLY_BYTES, NAMES, REPLY_S, StatusError

Result = TypeVar("Result")

_PATIENCE_S = 4 * REPLY_S  # the board keeps the time; this is for a process that it cannot end
_LONGEST_WORD = 4096  # a path can be no longer
_CANDIDATE = re.compile(r"^/proc/(\d{1,9})/comm:(.*)$", re.M)
_ENDED = re.compile(rb"^0$|No such (file|process)")
_STATUS = re.compile(rb"^[< ] HTTP/\S+ ([2-9]\d\d)", re.M)
_REASON = re.compile(rb": ([A-Z][\w /-]+)\.?$", re.M)
_EXIT = re.compile(rb"^exit (\d{1,3})\Z", re.M)
_TIMED_OUT = (28, 124, 143)  # curl, GNU's timeout and BusyBox's
_NO_SUCH_HOST = re.compile(rb"resolve host")
_UNTRUSTED = re.compile(rb"certificate")
_NO_CLIENT = {
    b"": "the board has neither curl nor wget; install curl there",
    b"other": "the board's wget is not GNU Wget 1, and could follow a redirect; install curl there",
    b"no base64": "the board has no base64 that takes -w; install coreutils there",
}


class _Outcome(NamedTuple):
    output: bytes
    status: int | None  # of the command's exit
    complaints: bytes

    def errors(self) -> list[OSError]:
        """Those of the system that the complaints name."""
        numbers = filter(None, map(ERRNOS.get, _REASON.findall(self.complaints)))
        return [OSError(number, os.strerror(number)) for number in numbers]

    def failure(self, otherwise: str) -> OSError:
        if self.status in _TIMED_OUT:
            return TimeoutError("timed out")
        return next(iter(self.errors()), OSError(otherwise))


class RemoteMachine:
    """A remote board, from one link to the next, until it reboots. A call waits while there is no link.

    Its processes and paths are those that the login sees, whatever folder stands for the board's root.
    """

    def __init__(self, link: Link) -> None:
        self._link: Link | None = link
        self._relinked = threading.Condition()
        self._client = b""

    def use(self, link: Link | None) -> None:
        """None ends every call, now and later."""
        with self._relinked:
            self._link = link
            self._relinked.notify_all()

    def candidates(self) -> list[tuple[int, str]]:
        listing = self._persist(lambda link: _answer(link, f"named '{'|'.join(NAMES)}'"))
        return [(int(pid), name) for pid, name in _CANDIDATE.findall(os.fsdecode(listing))]

    def is_running(self, pid: int) -> bool:
        """Asked before each reading of a server. `read` would cost the board three times as much."""
        try:
            return not _ENDED.search(self._persist(lambda link: _answer(link, f"command_lines {pid:d}")))
        except OSError:
            return True

    def read(self, path: str, offset: int, size: int) -> bytes:
        outcome = self._transfer(size, "tail_of", path, str(offset + 1), f"{REPLY_S:g}")
        if outcome.status == 0 or len(outcome.output) == size:
            return outcome.output
        raise outcome.failure("not a regular file")

    def entries(self, folder: str) -> dict[str, str]:
        outcome = self._transfer(MAX_REPLY_BYTES, "entries", folder)
        if outcome.status != 0:
            raise outcome.failure("it cannot be listed")
        words = os.fsdecode(outcome.output).split("\0")
        return dict(zip(words[::2], words[1::2], strict=False))

    def request(self, url: str, body: bytes | None = None) -> bytes:
        if self._client in _NO_CLIENT:
            self._client = self._persist(lambda link: _answer(link, "http_client"))
        if self._client not in (b"curl", b"wget"):
            raise OSError(_NO_CLIENT.get(self._client))
        words = f"by_{self._client.decode()}", url, f"{REPLY_S:g}", os.fsdecode(body or b"")
        return _reply(self._transfer(MAX_REPLY_BYTES + 1, *words))

    def output_of(self, *words: str) -> bytes:
        """Whatever its status, since of many files some are always gone."""
        outcome = self._transfer(MAX_REPLY_BYTES, *words)
        if not outcome.output:
            raise outcome._replace(complaints=b"").failure("the board lacks a tool for it")
        return outcome.output

    def _transfer(self, most_bytes: int, *words: str) -> _Outcome:
        if any("\0" in word or len(word) > _LONGEST_WORD for word in words):  # a server chooses some
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))

        def call(link: Link) -> _Outcome:
            pieces: list[bytes] = []
            number = link.listen(pieces.append)
            try:
                complaints = _answer(link, f"transfer {number} {most_bytes} {join(words)}")
                output = b64decode(b"".join(pieces))
            except ValueError:
                raise OSError("the board's answer is damaged") from None
            finally:
                link.forget(number)
            status = _EXIT.search(complaints)
            return _Outcome(output, int(status[1]) if status else None, complaints)

        return self._persist(call)

    def _persist(self, call: Callable[[Link], Result]) -> Result:
        """Makes the call again on the next link, so that a lost one never passes for a broken file."""
        while True:
            with self._relinked:
                self._relinked.wait_for(lambda: not (self._link and self._link.closed))
                link = self._link
            if link is None:
                raise OSError("the board is no longer watched")
            with suppress(LinkError):
                return call(link)


def _answer(link: Link, command: str) -> bytes:
    answer = link.ask(command)
    if not link.wait(answer.done, _PATIENCE_S):
        raise TimeoutError("timed out")
    return answer.result()


def _reply(outcome: _Outcome) -> bytes:
    """From what curl or wget gave. Their own words are not passed on, as they may quote the reply."""
    output, status, complaints = outcome
    if http_status := _STATUS.search(complaints):
        if http_status[1] != b"200":
            raise StatusError(int(http_status[1]))
        if len(output) > MAX_REPLY_BYTES:
            raise OSError(f"its reply is over {MAX_REPLY_BYTES >> 20} MiB")
        if status == 0:
            return output
        raise outcome._replace(complaints=b"").failure("its reply was cut short")
    if _NO_SUCH_HOST.search(complaints):
        raise OSError("the board knows no such host")
    if _UNTRUSTED.search(complaints):
        raise OSError("the board does not trust its certificate")
    # A name can have two addresses, of which one refuses and the other connects.
    if status == 7 or (status == 4 and b"connected." not in complaints):
        refusals = (error for error in outcome.errors() if isinstance(error, ConnectionRefusedError))
        raise next(refusals, outcome.failure("it cannot be reached"))
    raise outcome._replace(complaints=b"").failure("its reply is not HTTP")
