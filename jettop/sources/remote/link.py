"""One ssh connection, with board.sh at its far end, and its failures in words."""

import itertools
import os
import re
import selectors
import shlex
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from jettop.model.errors import JettopError, MisuseError
from jettop.model.units import printable
from jettop.sources.board.files import MAX_FILE_BYTES
from jettop.sources.pool import TimedFuture

COMMAND_VARIABLE = "JETTOP_SSH"

# The user's login shell parses this, so it keeps to what sh, csh and fish agree on. With setsid, our shell
# leads a process group even under sudo; the `exit` keeps setsid a child, which it must be not to fork.
_SHELL = "sh -c 'command -v setsid >/dev/null || exec sh; setsid sh; exit'"
_OPTIONS = (
    "Compression=yes",
    "ServerAliveInterval=5",
    # What the user's configuration adds to a login has no place in a monitor.
    "ClearAllForwardings=yes",
    "ControlMaster=no",
    "ForwardAgent=no",
    "ForwardX11=no",
    "RemoteCommand=none",
)
_ATTENDED = ("ConnectTimeout=30",)  # which includes typing the password of a jump host
_UNATTENDED = ("ConnectTimeout=15", "BatchMode=yes")
_LONGEST_QUOTE = 200

_SCRIPT = Path(__file__).with_name("board.sh")
# Each one's descriptor and function there.
_WORKERS = {"frames": (6, "any_command"), "loads": (7, "only_readings"), "reports": (8, "any_command")}
_HEARTBEAT_S = 1.5  # board.sh ends after 6 s without a call
_SILENCE_S = 7.0
_LOGIN_S = 90.0  # it takes about ten round trips
_TRIPS_KEPT = 5
_TRIPS_FOR_A_SAMPLE = 6  # at most, when the board's files are discovered afresh
_NOTICE_S = 0.5
_CHUNK = 65536
_COMPLAINT_BYTES = 8192
_LONGEST_MARKER = 40
_LINES_KEPT = 16

Listener = Callable[[bytes], None]
Answer = TimedFuture[bytes]  # the future output of a command on the board


class LinkError(JettopError):
    """The board cannot be reached, or no longer can."""

    def __init__(self, message: str, phrase: str, *, refused: bool = False) -> None:
        super().__init__(message)
        self.phrase = phrase  # a few words, for a status line
        self.refused = refused  # by the board, which may ban those who keep trying


class _Cause(NamedTuple):
    sign: str  # a pattern in what ssh or sudo has printed
    phrase: str
    message: str
    refused: bool = False


_CAUSES = (
    _Cause(
        r"IDENTIFICATION HAS CHANGED|Host key for .* has changed",
        "the host key has changed",
        "the host key of {host} has changed; if the board was flashed again, '{ssh}' says what to do",
        refused=True,
    ),
    _Cause(
        r"Host key verification failed",
        "the host key is unknown",
        "the host key of {host} is not known; run '{ssh}' once, and check its fingerprint",
        refused=True,
    ),
    _Cause(
        r"Permission denied \(|Too many authentication failures",
        "the login needs a key",
        "{host} refused the login; check the user name, and install your key there with ssh-copy-id",
        refused=True,
    ),
    _Cause(
        r"sudo(-rs)?: .*(password|authentication|tty|terminal)|sudoers|not allowed to execute",
        "sudo needs a password",
        "sudo on {host} needs a password, or does not allow this user; leave out --sudo, or set NOPASSWD",
        refused=True,
    ),
    _Cause(
        r"sudo.*not found|Unknown command.*sudo",
        "there is no sudo",
        "{host} has no sudo; leave out --sudo, or log in as root",
        refused=True,
    ),
    _Cause(
        r"Could not resolve hostname|(host|user)name contains invalid",
        "no such host",
        "no host is named {host}; check the spelling, or give its address",
    ),
    _Cause(
        r"Connection refused",
        "connection refused",
        "{host} refused the connection; check the address and the port, and that sshd runs there",
    ),
    _Cause(
        r"timed out|No route to host|Network is unreachable|Host is down",
        "no answer",
        "{host} does not answer; check the address, and that the board is on",
    ),
    _Cause(
        r"Connection (closed|reset) by|kex_exchange_identification",
        "connection closed",
        "{host} closed the connection; it may be starting up, or that port may not be sshd's",
    ),
)


def _start_ssh(host: str, *, sudo: bool, batch: bool) -> subprocess.Popen[bytes]:
    """With `batch`, neither ssh nor that of a jump host has a terminal or a dialog in which to ask."""
    if not host:
        raise MisuseError("the host is empty; give a name such as nvidia@robot")
    try:
        program = shlex.split(os.environ.get(COMMAND_VARIABLE, "")) or ["ssh"]
    except ValueError as error:
        raise MisuseError(f"{COMMAND_VARIABLE} is not a command line: {str(error).lower()}") from None
    options = [f"-o{option}" for option in (*_OPTIONS, *(_UNATTENDED if batch else _ATTENDED))]
    remote = f"exec env LC_ALL=C sudo -n {_SHELL}" if sudo else f"exec {_SHELL}"
    try:
        return subprocess.Popen(
            [*program, "-T", *options, "--", host, remote],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=batch,
            env={**os.environ, "SSH_ASKPASS_REQUIRE": "never"} if batch else None,
        )
    except OSError as error:
        raise LinkError(
            f"cannot run {printable(program[0])}: {error.strerror}; "
            f"install OpenSSH's client, or name it in {COMMAND_VARIABLE}",
            "cannot run ssh",
        ) from None


def explain(host: str, complaints: str) -> LinkError:
    """Why a login failed. The last lines count first, since a banner can say anything."""
    name = printable(host)
    lines = [line.strip() for line in complaints.splitlines() if line.strip()]
    names = {"host": name, "ssh": f"ssh {shlex.quote(name)}"}
    ending = "\n".join(line[:_LONGEST_QUOTE] for line in lines[-3:])
    for cause in _CAUSES:
        if re.search(cause.sign, ending):
            return LinkError(cause.message.format_map(names), cause.phrase, refused=cause.refused)
    said = f" ({printable(lines[-1][:_LONGEST_QUOTE])})" if lines else ""
    return LinkError(f"no shell started on {name}{said}; check that '{names['ssh']}' works", "ssh failed")


class Link:
    """A connection to a board. Any thread may ask; its own thread listens, and sends the heartbeat."""

    def __init__(self, host: str, *, sudo: bool, batch: bool) -> None:
        self.host, self._batch = host, batch
        self._ssh = _start_ssh(host, sudo=sudo, batch=batch)
        assert self._ssh.stdin
        self._input = self._ssh.stdin
        os.set_blocking(self._input.fileno(), False)
        self._messages = MessageParser()
        self._changed = threading.Condition()  # guards all that follows
        self._numbers = itertools.count(1)
        self._listeners: dict[int, Listener] = {}
        self._trips_s = deque[float](maxlen=_TRIPS_KEPT)
        self.round_trip_s = 0.0  # the median of those
        self._unsent, self._complaints = bytearray(), bytearray()
        self._gathering = self._has_script = self._logged_in = self.closed = False
        self._sent_at = self._heard_at = time.monotonic()
        threading.Thread(target=self._listen, name="jettop ssh", daemon=True).start()

    @property
    def slack_s(self) -> float:
        """The most that the link's slowness adds to the time between two samples."""
        return _TRIPS_FOR_A_SAMPLE * self.round_trip_s

    def log_in(self, question: str) -> bytes:
        """Blocks until the board has answered this first command, for as long as ssh is prompting."""
        self.send(f"{_SCRIPT.read_text(encoding='ascii')}begin {self._messages.mark}")
        self._has_script = True
        answer, shown = self.ask(question), 0
        try:
            while not self.wait(answer.done, _NOTICE_S):
                if not self._batch:
                    shown = self._show_notices(shown)
                elif time.monotonic() - answer.asked_at > _LOGIN_S:
                    raise explain(self.host, "timed out")
        except LinkError:
            if self.closed:
                raise explain(self.host, self._complaints.decode(errors="replace")) from None
            raise
        self._logged_in = True
        return answer.result()

    def ask(self, command: str, *, brief: bool = False, through: str = "ask") -> Answer:
        """A `brief` command takes the board next to no time, so its answer measures the round trip.

        `through` is the function of board.sh that sees to the answer.
        """
        answer: Answer = TimedFuture()

        def take(text: bytes) -> None:
            self.forget(number)
            answer.set_result(text)
            if brief:
                self._trips_s.append(answer.came_at - answer.asked_at)
                self.round_trip_s = sorted(self._trips_s)[len(self._trips_s) // 2]

        with self._changed:
            number = self.listen(take)
            self.send(f"{through} {number} {shlex.quote(command)}")
        return answer

    def listen(self, listener: Listener) -> int:
        """Registers `listener`, which must not block, and returns the ID of its messages."""
        number = next(self._numbers)
        self._listeners[number] = listener
        return number

    def forget(self, number: int) -> None:
        self._listeners.pop(number, None)

    def send(self, line: str) -> None:
        with self._changed:
            self._unsent += line.encode(errors="surrogateescape") + b"\n"
            self._flush()

    @contextmanager
    def in_one_packet(self) -> Iterator[None]:
        with self._changed:
            self._gathering = True
            try:
                yield
            finally:
                self._gathering = False
                self._flush()

    def wait(self, condition: Callable[[], bool], timeout_s: float) -> bool:
        """Whether the condition came true in time. Raises LinkError if the link ends first."""
        with self._changed:
            self._changed.wait_for(lambda: self.closed or condition(), timeout_s)
            if condition():
                return True
            if self.closed:
                raise self.lost()
            return False

    def lost(self) -> LinkError:
        return LinkError(f"the link to {printable(self.host)} was lost; try again", "link lost")

    def close(self) -> None:
        """Never waits. Safe from any thread, and more than once."""
        with self._changed:
            self.closed = True
            self._input.close()
            self._changed.notify_all()
        self._ssh.terminate()

    def _flush(self) -> None:
        if self._unsent and not (self._gathering or self.closed):
            self._sent_at = time.monotonic()
            with suppress(BrokenPipeError):  # the listener is about to find out
                del self._unsent[: self._input.write(self._unsent) or 0]

    def _listen(self) -> None:
        output, errors = self._ssh.stdout, self._ssh.stderr
        assert output
        assert errors
        with output, errors, selectors.DefaultSelector() as selector:
            selector.register(errors, selectors.EVENT_READ)
            selector.register(output, selectors.EVENT_READ)
            try:
                while not self.closed and self._keep_alive():
                    ready = [key.fileobj for key, _ in selector.select(_NOTICE_S if self._unsent else 1.0)]
                    if errors in ready and not self._hear_complaint(errors.read(_CHUNK)):
                        selector.unregister(errors)
                    if output in ready and not self._hear(output.read(_CHUNK)):
                        selector.unregister(output)
                        while selector.get_map() and selector.select(_NOTICE_S):  # ssh gives its reason last
                            if not self._hear_complaint(errors.read(_CHUNK)):
                                break
                        break
            finally:
                self.close()
        self._ssh.wait()

    def _keep_alive(self) -> bool:
        with self._changed:
            self._flush()
        # Also during the login, or the board would hear nothing for a whole round trip after it.
        if time.monotonic() - self._sent_at > _HEARTBEAT_S and self._has_script:
            self.ask(":", brief=self._logged_in)
        return not self._logged_in or time.monotonic() - self._heard_at < _SILENCE_S

    def _hear(self, chunk: bytes) -> bool:
        self._heard_at = time.monotonic()
        with self._changed:
            for number, text in self._messages.feed(chunk):
                if listener := self._listeners.get(number):
                    listener(text)
            self._changed.notify_all()
        return bool(chunk)

    def _hear_complaint(self, chunk: bytes) -> bool:
        with self._changed:
            self._complaints = (self._complaints + chunk)[-_COMPLAINT_BYTES:]
        return bool(chunk)

    def _show_notices(self, shown: int) -> int:
        """A login that takes long may be waiting for the user: to touch a key, or to try again."""
        notices = self._complaints[shown:]
        if sys.stderr.isatty():
            for line in notices.decode(errors="replace").splitlines():
                print(printable(line), file=sys.stderr)
        return shown + len(notices)


class MessageParser:
    """Picks the messages of board.sh out of all that a login prints.

    Each is `<MARK ID TEXT ID MARK>`, with a mark that only the two ends know.
    """

    def __init__(self) -> None:
        self.mark = os.urandom(8).hex()
        self._opening = f"<{self.mark} ".encode()
        self._closing = f" {self.mark}>".encode()
        self._buffer = bytearray()

    def feed(self, chunk: bytes) -> list[tuple[int, bytes]]:
        """The messages that this chunk completes. A long one takes several writes, so they may nest."""
        buffer, found = self._buffer, []
        searched = max(0, len(buffer) - _LONGEST_MARKER)
        buffer += chunk
        while (end := buffer.find(self._closing, searched)) >= 0:
            start = searched = max(0, buffer.rfind(self._opening, 0, end))
            number, _, rest = bytes(buffer[start + len(self._opening) : end]).partition(b" ")
            text, _, number_again = rest.rpartition(b" ")
            if number == number_again and re.fullmatch(rb"\d{1,18}", number):
                found.append((int(number), text))
            del buffer[start : end + len(self._closing)]
        if len(buffer) > MAX_FILE_BYTES or self._opening not in buffer:
            del buffer[:-_LONGEST_MARKER]
        return found


class Worker:
    """A process of board.sh that answers a frequent question at less cost than `Link.ask`.

    While it is busy or blocked, or if it never started, questions go to `Link.ask`. For one thread.
    It counts as busy once `most_open` questions are unanswered.
    """

    def __init__(self, link: Link, job: Literal["frames", "loads", "reports"], most_open: int = 1) -> None:
        self._link = link
        self._descriptor, function = _WORKERS[job]
        self._command = ":"
        started = link.ask(self._command, through=f"start_worker {self._descriptor} {function}")
        self._answers = deque([started] * most_open, maxlen=most_open)

    @property
    def is_free(self) -> bool:
        return self._answers[0].done()

    def ask(self, command: str, *, brief: bool = False) -> Answer:
        if not self.is_free or "\n" in command:
            return self._link.ask(command, brief=brief)
        new, self._command = "" if command == self._command else command, command
        self._answers.append(self._link.ask(new, brief=brief, through=f"ask_worker {self._descriptor}"))
        return self._answers[-1]


class RemoteProgram:
    """A program that runs on the board and prints lines, such as tegrastats. It ends with the link."""

    def __init__(self, link: Link, name: str, arguments: list[str]) -> None:
        self._link = link
        self._lines = deque[bytes](maxlen=_LINES_KEPT)
        self._pid: int | None = None
        self._ended = self._unwanted = False
        with link.in_one_packet():
            self._number = link.listen(self._hear)
            link.send(f"follow {self._number} {shlex.join([name, *arguments])}")

    def new_lines(self) -> list[bytes] | None:
        """None once it has ended."""
        ended = self._ended
        lines = [self._lines.popleft() for _ in range(len(self._lines))]
        return None if ended and not lines else lines

    def end(self) -> None:
        self._unwanted = True
        if self._pid and not self._ended:
            self._link.send(f"kill -KILL {self._pid}")

    def _hear(self, line: bytes) -> None:
        if not line:
            self._ended = True
            self._link.forget(self._number)
        elif self._pid is None and line.isdigit():
            self._pid = int(line[:10])
            if self._unwanted:
                self.end()
        else:
            self._lines.append(line)
