"""A remote board as a source of samples, from one link to the next."""

from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from jettop.model.sample import Sample
from jettop.model.units import printable
from jettop.sources.board.readers.boot import BOOT_ID
from jettop.sources.board.source import BoardSource, Decoder
from jettop.sources.board.tegrastats import Tegrastats
from jettop.sources.remote.files import RemoteFiles
from jettop.sources.remote.link import Link, LinkError, RemoteProgram
from jettop.sources.remote.machine import RemoteMachine
from jettop.sources.remote.supplements import NVIDIA_SMI, NvidiaSmi, RemoteReports
from jettop.sources.remote.usage import RemoteBusiestProcess
from jettop.sources.source import LiveClock, Supplement
from jettop.workloads.live import LiveWork
from jettop.workloads.reports import ReportReader
from jettop.workloads.servers.origin import Servers, parse_urls

if TYPE_CHECKING:
    from jettop.sources.host import Host

_FIRST_RETRY_S = 0.5
_LONGEST_RETRY_S = 8.0
REFUSED_RETRY_S = 60.0  # a server may ban an address that fails to log in again and again
_NEEDED = ("grep", "sleep", "tr")
_SEARCH_INTERVAL_S = 2.0  # servers are looked for as if samples were this far apart, which is every 10 s


class RemoteSource(BoardSource):
    """A remote board as a source of samples. It reconnects when the link is lost.

    Making one blocks until the board has answered. ssh may prompt meanwhile, unless `batch`, but never later.
    """

    files: RemoteFiles

    def __init__(
        self,
        host: str,
        *,
        sudo: bool = False,
        interval_s: float = 1.0,
        batch: bool = False,
        servers: Sequence[str] = (),
    ) -> None:
        self._urls = parse_urls(servers)
        self._connect = partial(Link, host, sudo=sudo)
        self._reports = ReportReader()  # it outlives a link, so that work done without one is still counted
        self._link = self._connect(batch=batch)
        self._retry_s = _FIRST_RETRY_S
        self._boot_id: str | None = None
        self._open_servers()
        try:
            files, supplements, is_root = self._log_in(interval_s)
            super().__init__("remote", printable(host), interval_s, files, supplements)
            self._is_root = is_root
        except BaseException:
            self._link.close()
            raise

    @property
    def slack_s(self) -> float:
        return 0.0 if self.trouble else self._link.slack_s

    def host(self) -> "Host":
        from jettop.sources.remote.host import RemoteHost

        return RemoteHost(self._output_of)

    def produce(self) -> Generator[Sample, None, None]:
        clock, started = LiveClock(self.interval_s), False
        try:
            while not self.stopping.is_set():
                with suppress(LinkError):
                    for draft in self.drafts():
                        sample = clock.stamp(draft, at=self.files.read_at, slack_s=self.slack_s)
                        if self.trouble:
                            sample = replace(sample, after="gap") if started else sample
                            self.trouble, self._retry_s = None, _FIRST_RETRY_S
                        started = True
                        yield sample
                self._reconnect()
        finally:
            self.stop()

    def stop(self) -> None:
        super().stop()
        self._link.close()
        self._close_servers()

    def _output_of(self, *words: str) -> bytes:
        """From whichever machine is current, as a reboot replaces it."""
        return self._machine.output_of(*words)

    def _open_servers(self) -> None:
        self._machine = RemoteMachine(self._link)
        self._servers = Servers(self._machine, self._urls, _SEARCH_INTERVAL_S)

    def _close_servers(self) -> None:
        self._servers.close()
        self._machine.use(None)

    def _resume_servers(self, boot_id: str) -> None:
        """Their totals go on from link to link. After a reboot, the same process ids mean nothing."""
        if self._boot_id not in (None, boot_id):
            self._close_servers()
            self._open_servers()
        self._boot_id = boot_id
        self._machine.use(self._link)

    def _log_in(self, interval_s: float) -> tuple[RemoteFiles, list[Supplement], bool]:
        """Returns the board's files, its supplements, and whether its shell runs as root."""
        link = self._link
        wanted = " ".join([*_NEEDED, "tegrastats", NVIDIA_SMI])
        answer = link.log_in(f'read -r boot <.{BOOT_ID}; echo "$boot"; id -u; installed {wanted}')
        boot_id, *programs = answer.decode(errors="replace").split("\n")
        is_root = programs[:1] == ["0"]
        if lacking := ", ".join(name for name in _NEEDED if name not in programs):
            host = printable(link.host)
            raise LinkError(f"{host} has no {lacking} in its PATH; jettop needs that there", f"no {lacking}")
        supplements: list[Supplement] = [RemoteBusiestProcess(self._output_of)]
        if NVIDIA_SMI in programs:
            supplements.append(NvidiaSmi(link, interval_s))
        if "tegrastats" in programs:
            spawn = self.start_tegrastats = partial(RemoteProgram, link, "tegrastats")
            supplements.append(Tegrastats(spawn, interval_s, is_root=is_root, slack_s=lambda: link.slack_s))
        reports = RemoteReports(link, self._reports, interval_s)
        self._resume_servers(boot_id)
        supplements.append(LiveWork(self._servers, reports))
        return RemoteFiles(link, interval_s, reports.ask), supplements, is_root

    def _reconnect(self) -> None:
        """Returns with a new link, or once stopped."""
        self._link.close()
        if not self.stopping.is_set():
            self.trouble = "link lost; reconnecting"
        while not self.stopping.wait(self._retry_s):
            try:
                self._retry_s = min(2 * self._retry_s, _LONGEST_RETRY_S)
                self._start_afresh()
                return
            except LinkError as error:
                self._link.close()
                self.trouble = f"{error.phrase}; reconnecting"
                self._retry_s = REFUSED_RETRY_S if error.refused else self._retry_s

    def _start_afresh(self) -> None:
        """The board may have rebooted, which resets its counters and can renumber its sensors."""
        self._link = self._connect(batch=True)
        if self.stopping.is_set():  # too early for `stop` to have seen this link
            self._link.close()
        files, supplements, self._is_root = self._log_in(self.interval_s)
        decoder = Decoder(files)
        if not decoder.finds_tegra:
            raise LinkError(f"{self.name} is no longer a Jetson", "not a Jetson now")
        self.files, self.supplements, self.decoder = files, supplements, decoder
