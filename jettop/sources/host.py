"""A machine's processes, disks and network interfaces. This one's come through psutil."""

import socket
import time
from collections.abc import Hashable
from contextlib import suppress
from typing import NamedTuple, Protocol

import psutil

from jettop.sources.process_stat import read_stat

LONGEST_COMMAND = 400


class Process(NamedTuple):
    """One process, as a scan found it."""

    pid: int
    name: str
    user: str = ""
    command: str = ""
    started: float = 0.0
    cpu_pct: float | None = None  # of one core, since the scan before
    ram_mib: float | None = None
    gpu_mib: float | None = None


class Disk(NamedTuple):
    """A mounted file system and its use."""

    mount: str
    used_bytes: int
    total_bytes: int


class Interface(NamedTuple):
    """A network interface and its traffic."""

    name: str
    address: str
    received_per_s: float | None  # bytes, since the look before
    sent_per_s: float | None


class Host(Protocol):
    """What samples do not carry. A call blocks, may raise OSError, and gives rates since the one before."""

    def processes(self) -> list[Process]: ...

    def disks(self) -> list[Disk]: ...

    def interfaces(self) -> list[Interface]: ...


class _Usage(NamedTuple):
    identity: tuple[int, bytes, bytes]  # another name or start is another program under the same number
    used_s: float
    ram_mib: float
    read_at: float


class ThisHost:
    """The machine that jettop runs on. It keeps the last counters that it read, to measure rates from."""

    def __init__(self) -> None:
        self._seen: dict[Hashable, tuple[Process, _Usage]] = {}
        self._counts: dict[str, tuple[int, int]] = {}  # each interface's bytes, received and sent
        self._counted_at = 0.0

    def processes(self) -> list[Process]:
        seen: dict[Hashable, tuple[Process, _Usage]] = {}
        for pid in psutil.pids():
            try:
                usage = _usage(pid)
                seen[usage.identity] = self._process(pid, usage), usage
            except (OSError, psutil.Error):  # it may end at any moment
                continue
        self._seen = seen
        return [process for process, _ in seen.values()]

    def disks(self) -> list[Disk]:
        """One for each device, and the root, which in a container is on no device."""
        mounts: dict[str, str] = {}
        for partition in psutil.disk_partitions():
            if partition.fstype != "squashfs":  # snap packages, which are always full
                mounts.setdefault(partition.device, partition.mountpoint)
        found = []
        for mount in dict.fromkeys(["/", *mounts.values()]):
            with suppress(OSError):
                usage = psutil.disk_usage(mount)
                found.append(Disk(mount, usage.used, usage.total))
        return found

    def interfaces(self) -> list[Interface]:
        before, elapsed_s = self._counts, time.monotonic() - self._counted_at
        self._counted_at += elapsed_s
        counters = psutil.net_io_counters(pernic=True)
        self._counts = {name: (each.bytes_recv, each.bytes_sent) for name, each in counters.items()}
        found = []
        for name, addresses in psutil.net_if_addrs().items():
            address = next((each.address for each in addresses if each.family == socket.AF_INET), "")
            if not address or address.startswith("127."):
                continue
            received = sent = None
            if (now := self._counts.get(name)) and (then := before.get(name)):
                received, sent = (now[0] - then[0]) / elapsed_s, (now[1] - then[1]) / elapsed_s
            found.append(Interface(name, address, received, sent))
        return found

    def _process(self, pid: int, usage: _Usage) -> Process:
        if usage.identity not in self._seen:
            return _described(psutil.Process(pid), usage.ram_mib)
        known, before = self._seen[usage.identity]
        cpu_pct = 100 * (usage.used_s - before.used_s) / (usage.read_at - before.read_at)
        return Process(pid, known.name, known.user, known.command, known.started, cpu_pct, usage.ram_mib)


def _usage(pid: int) -> _Usage:
    name, started, used_s, ram_mib = read_stat(f"/proc/{pid}/stat")
    return _Usage((pid, name, started), used_s, ram_mib, time.monotonic())


def _described(process: psutil.Process, ram_mib: float) -> Process:
    with process.oneshot():
        command, started = " ".join(process.cmdline())[:LONGEST_COMMAND], process.create_time()
        return Process(process.pid, process.name(), process.username(), command, started, ram_mib=ram_mib)
