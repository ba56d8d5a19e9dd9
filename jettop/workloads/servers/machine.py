"""What it takes to find and read a server, and how this machine does it. A remote board does it over ssh."""

import os
import time
from collections.abc import Collection
from contextlib import closing, suppress
from typing import Protocol
from urllib.parse import urlsplit

from jettop.workloads.gguf.header import read_file

# How a process's name may start. PyTorch renames the main thread of some Pythons.
NAMES = ("llama-server", "ollama", "vllm", "python", "pt_main_thread")
MAX_REPLY_BYTES = 4 * 2**20  # ten times vLLM's metrics
REPLY_S = 30.0  # llama-server answers only between two batches, which are long while it reads a prompt

_SHELLS = ("sh", "bash", "dash", "ash", "zsh")


class StatusError(OSError):
    """A reply other than 200. A redirect is one too."""

    def __init__(self, status: int) -> None:
        super().__init__(f"it answers with status {status}")
        self.status = status


class Machine(Protocol):
    """Every call may block, is safe from any thread, and raises OSError with a reason in plain words."""

    def candidates(self) -> Collection[tuple[int, str]]:
        """The id and the name of each process whose name starts with one of NAMES."""

    def is_running(self, pid: int) -> bool:
        """True if in doubt. An ended process is listed until its parent collects it, with no command line."""

    def read(self, path: str, offset: int, size: int) -> bytes:
        """Part of a regular file: less than `size` only at its end."""

    def entries(self, folder: str) -> dict[str, str]:
        """Each name in a folder, with the target of those that are links."""

    def request(self, url: str, body: bytes | None = None) -> bytes:
        """A GET, or a POST of JSON, through no proxy. ConnectionRefusedError means that nothing listens."""


class ThisMachine:
    """The machine that jettop runs on."""

    def __init__(self) -> None:
        self._listed: set[str] = set()  # in /proc, at the last search
        self._unsettled: set[str] = set()
        self._candidates: dict[str, str] = {}  # names by process id

    def candidates(self) -> list[tuple[int, str]]:
        """A name is read once, unless its process is new or a shell: those may yet become another program."""
        listed = set(os.listdir("/proc") if os.path.isdir("/proc") else ())
        new = set(filter(str.isdigit, listed - self._listed))
        names = {pid: _name_of(pid) for pid in new | (self._unsettled & listed)}
        shells = {pid for pid, name in names.items() if name in _SHELLS or name.endswith(".sh")}
        self._unsettled, self._listed = (new | shells if self._listed else shells), listed
        self._candidates = {
            pid: name
            for pid, name in (self._candidates | names).items()
            if pid in listed and name.startswith(NAMES)
        }
        return [(int(pid), name) for pid, name in self._candidates.items()]

    def is_running(self, pid: int) -> bool:
        try:
            return bool(self.read(f"/proc/{pid}/cmdline", 0, 1))
        except OSError as error:
            return not isinstance(error, FileNotFoundError | ProcessLookupError)

    def read(self, path: str, offset: int, size: int) -> bytes:
        return read_file(path, offset, size)

    def entries(self, folder: str) -> dict[str, str]:
        found = {}
        for entry in os.scandir(folder):
            with suppress(FileNotFoundError):  # a descriptor that was closed meanwhile
                found[entry.name] = os.readlink(entry) if entry.is_symlink() else ""
        return found

    def request(self, url: str, body: bytes | None = None) -> bytes:
        import socket
        from http import client

        parts, deadline, reply = urlsplit(url), time.monotonic() + REPLY_S, bytearray()
        kind = client.HTTPSConnection if parts.scheme == "https" else client.HTTPConnection
        try:
            with closing(kind(parts.netloc, timeout=REPLY_S)) as connection:
                if parts.scheme == "http":  # a host given as text would load a codec of 0.3 MiB
                    address = connection.host.encode(), connection.port
                    connection.sock = socket.create_connection(address, REPLY_S)  # type: ignore[arg-type]
                headers = {"Content-Type": "application/json"} if body else {}
                connection.request("POST" if body else "GET", parts.path, body, headers)
                with connection.getresponse() as response:
                    if response.status != 200:
                        raise StatusError(response.status)
                    while piece := response.read1(2**16):
                        reply += piece
                        if len(reply) > MAX_REPLY_BYTES:
                            raise OSError(f"its reply is over {MAX_REPLY_BYTES >> 20} MiB")
                        if time.monotonic() > deadline:
                            raise TimeoutError("timed out")
                    if response.length:
                        raise OSError("its reply was cut short")
        except (client.HTTPException, ValueError):  # their texts quote the reply
            raise OSError("its reply is not HTTP") from None
        return bytes(reply)


def _name_of(pid: str) -> str:
    try:
        descriptor = os.open(f"/proc/{pid}/comm", os.O_RDONLY)
        try:
            return os.fsdecode(os.read(descriptor, 64).rstrip())
        finally:
            os.close(descriptor)
    except OSError:  # it has ended
        return ""
