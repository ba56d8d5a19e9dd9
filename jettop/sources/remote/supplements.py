"""What a remote board's files do not give: Thor's GPU through nvidia-smi, and workload reports."""

import posixpath
import re
import shlex
import time
from math import ceil, inf

from jettop.model.sample import Draft, GpuProcess, silence_limit_s
from jettop.probe.folder import DEFAULT_FOLDER, MAX_BYTES, PREFIX, SUFFIX, ReportFile
from jettop.sources.board.thor import GpuStatus, ThorGpu
from jettop.sources.remote.files import split
from jettop.sources.remote.link import Answer, Link, RemoteProgram, Worker
from jettop.workloads.live import Sighting
from jettop.workloads.reports import DEAD_AFTER_S, ReportReader

NVIDIA_SMI = "nvidia-smi"

_FORMAT = "--format=csv,noheader,nounits"
_LIST_PROCESSES = f"{NVIDIA_SMI} --query-compute-apps=pid,process_name,used_memory {_FORMAT} && echo listed"
_PROCESS = re.compile(r"^(\d{1,9}), (.*), (?:(\d{1,12})|\[[^]\n]*\])$", re.M)
_SHORTEST_PERIOD_S = 0.2
_LIST_EVERY_S = 10.0

_ENTRY = re.compile(r"^(-?\d{1,9}):(\d{1,10}):([^:\n]*):(\./.*)$", re.M)
_LATE_S = 0.3
_GIVEN_UP_S = 30.0
_QUIET_S = 1.5  # between looks at a folder without reports, each of which costs a packet


class NvidiaSmi(ThorGpu):
    """Thor's GPU through the board's nvidia-smi: one that loops for the load, and others for processes."""

    # Both are longer than for NVML, as starting nvidia-smi costs more than all else that we do.
    IDLE_AFTER_S = 5.0
    RETRY_S = 30.0

    def __init__(self, link: Link, interval_s: float) -> None:
        super().__init__(max(_SHORTEST_PERIOD_S, interval_s))
        self._link = link
        self._loop: RemoteProgram | None = None
        self._loop_period_s = 0.0
        self._listing: Answer | None = None
        self._load_pct: float | None = None
        self._processes: list[GpuProcess] | None = None
        self._heard_at = self._list_at = -inf

    @property
    def awaiting(self) -> bool:
        return self._loop is not None and (self._load_pct is None or self._listing is not None)

    def _poll(self, period_s: float) -> GpuStatus | None:
        now = time.monotonic()
        lines = self._loop.new_lines() if self._loop else []
        silent_s = now - self._heard_at - self._link.slack_s
        if lines and re.fullmatch(rb"100|\d\d?", latest := lines[-1].strip()):
            self._load_pct, self._heard_at = float(latest), now
        elif lines != [] or (self._loop and silent_s > silence_limit_s(self._loop_period_s)):
            self._processes = None
            return GpuStatus(now)
        if self._loop is None or period_s != self._loop_period_s:
            if self._loop:
                self._loop.end()
            query = ["--query-gpu=utilization.gpu", _FORMAT, f"--loop-ms={period_s * 1000:.0f}"]
            self._loop = RemoteProgram(self._link, NVIDIA_SMI, query)
            self._loop_period_s, self._heard_at = period_s, now
        self._list_processes(now)
        return None if self._load_pct is None else GpuStatus(self._heard_at, self._load_pct, self._processes)

    def _pause(self) -> None:
        if self._loop:
            self._loop.end()
        self._loop = self._load_pct = None

    def _processes_while_gated(self) -> list[GpuProcess] | None:
        if time.monotonic() >= self._list_at:
            self._processes = None
        return self._processes

    def _list_processes(self, now: float) -> None:
        if self._listing and self._listing.done():
            self._processes, self._listing = _processes(self._listing.result().decode(errors="replace")), None
        if now >= self._list_at:
            if self._listing:  # it has hung, and its last list is stale
                self._processes = None
            else:
                self._listing, self._list_at = self._link.ask(_LIST_PROCESSES), now + _LIST_EVERY_S


def _processes(listing: str) -> list[GpuProcess] | None:
    """nvidia-smi gives each one's title, in which arguments may follow the program's path."""
    found = [
        GpuProcess(int(pid), posixpath.basename(title.partition(" ")[0]), float(mib) if mib else None)
        for pid, title, mib in _PROCESS.findall(listing)
    ]
    return sorted(found, key=lambda each: -(each.memory_mib or 0)) if listing.endswith("listed") else None


class RemoteReports:
    """The reports on a remote board. They are read apart from its files, so as never to hold up a frame."""

    def __init__(self, link: Link, reader: ReportReader, interval_s: float) -> None:
        self._link, self._reader = link, reader
        oldest_s = ceil(DEAD_AFTER_S + interval_s)
        self._command = f"reports {DEFAULT_FOLDER} {shlex.quote(f'{PREFIX}*{SUFFIX}')} {MAX_BYTES} {oldest_s}"
        link.send(f"watch_reports {DEFAULT_FOLDER}")
        self._worker = Worker(link, "reports")
        self._answer: Answer | None = None
        self._is_new = False
        self._files: list[ReportFile] = []
        self._read_at = -inf

    def ask(self) -> None:
        self._collect()
        now = time.monotonic()
        if self._answer:
            self._is_new = now - self._answer.asked_at > _GIVEN_UP_S
        else:
            self._is_new = bool(self._files) or now - self._read_at > _QUIET_S
        if self._is_new:
            self._answer = self._worker.ask(self._command)

    def sightings(self, draft: Draft) -> list[Sighting]:
        if self._is_new and (answer := self._answer):
            self._link.wait(answer.done, _LATE_S)
        self._collect()
        if self._read_at > -inf:
            now = time.monotonic()
            aged = [each._replace(age_s=each.age_s + now - self._read_at) for each in self._files]
            self._reader.look(aged, now)
        return self._reader.take()

    def close(self) -> None:
        """Nothing is kept open."""

    def _collect(self) -> None:
        if self._answer and self._answer.done():
            self._files, self._read_at = report_files(self._answer.result()), self._answer.came_at
            self._answer = None


def report_files(output: bytes) -> list[ReportFile]:
    """An age is a difference of whole seconds, and so may be nearly one too high."""
    listing, _, texts = output.partition(b"\n\n")
    entries = _ENTRY.findall(listing.decode(errors="surrogateescape"))
    contents = split((name for *_, name in entries), texts)
    return [
        ReportFile(name, uid if user == "UNKNOWN" else user, content, int(age_s) - (int(age_s) > 0))
        for (age_s, uid, user, name), content in zip(entries, contents, strict=True)
        if isinstance(content, bytes)
    ]
