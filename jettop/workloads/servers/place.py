"""Reads whichever server is at one place, and tells when it has ended."""

from typing import NamedTuple

from jettop.model.units import printable
from jettop.model.work import Workload
from jettop.workloads.servers.kinds import open_process, open_url
from jettop.workloads.servers.llama_server import LlamaServer
from jettop.workloads.servers.machine import Machine, StatusError
from jettop.workloads.servers.processes import OLLAMA, Process
from jettop.workloads.servers.server import NoCountsError, Progress, Server

_WANTS_A_KEY, _LOADING = (401, 403), 503


class Reading(NamedTuple):
    work: tuple[Workload, Progress] | None
    note: str  # why there are no counts, or no FLOPS
    has_ended: bool  # the server of the reading before is gone, so any work is its successor's


class Place:
    """A process that was found, or an address that the user gave, where one server may follow another.

    `process` is the one that the last search found there. `is_new` if it started while we watched.
    """

    def __init__(self, machine: Machine, url: str | None, process: Process | None, is_new: bool) -> None:
        self.process = process
        self._machine, self._url, self._is_new = machine, url, is_new
        program = process and (OLLAMA if process.is_ollamas else process.program)
        self._name = f"The server at {url}" if url else program
        self._server: Server | None = None
        self._pid: int | None = None  # of the server, where that is certain
        self._has_ended = False

    def read(self, *, final: bool) -> Reading:
        self._has_ended, work = False, None
        try:
            server = self._open()
            if server and (progress := server.read(final=final)):
                work = server.workload, progress
            note = server.note if server else ""
        except NoCountsError as error:
            note = str(error)
        except OSError as error:
            note = self._after(error)
        return Reading(work, printable(note), self._has_ended)

    def _open(self) -> Server | None:
        """Another program may have a server's port long before the next search."""
        process = self.process
        if process and process.url and not self._machine.is_running(process.pid):
            process = None
        pid = process.pid if process and process.url else None
        if self._pid not in (None, pid):
            self._end()
        self._pid = pid
        if isinstance(self._server, LlamaServer):
            self._server.set_process(process)
        elif self._server is None and self._url:
            self._server = open_url(self._machine, self._url, process, self._is_new)
        elif self._server is None and process:
            self._server = open_process(self._machine, process, self._is_new)
        return self._server

    def _end(self) -> None:
        self._server, self._is_new, self._has_ended = None, True, True

    def _after(self, error: OSError) -> str:
        """Ends a server that is not up, and returns the note."""
        status = error.status if isinstance(error, StatusError) else None
        if status == _LOADING and isinstance(self._server, LlamaServer | None):
            self._end()
            return ""
        if isinstance(error, ConnectionRefusedError):
            self._end()
            if not self._url:
                return ""
        if status in _WANTS_A_KEY:
            return f"{self._name} wants an API key, and jettop handles none; start it without one"
        reason = (error.strerror or str(error)).lower() if error.errno else error
        return f"{self._name} gives no counts: {reason}"
