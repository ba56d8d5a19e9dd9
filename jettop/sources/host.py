"""A machine's processes, disks and network interfaces. This one's come through psutil."""

import socket
import time
from contextlib import suppress
from typing import NamedTuple, Protocol

import psutil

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


class Scanner:
    """Lists the processes, and measures their CPU use from one scan to the next."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[Process, float, float]] = {}  # with its CPU time, and when that was read

    def scan(self) -> list[Process]:
        seen = {}
        for process in psutil.process_iter():
            with suppress(psutil.Error), process.oneshot():  # it may end at any moment
                seen[process.pid] = self._read(process)
        self._seen = seen
        return [process for process, _, _ in seen.values()]

    def _read(self, process: psutil.Process) -> tuple[Process, float, float]:
        times, now = process.cpu_times(), time.monotonic()
        used_s, ram_mib, name = times.user + times.system, process.memory_info().rss / 2**20, process.name()
        known, before_s, then = self._seen.get(process.pid, (None, 0.0, now))
        # Another name, or CPU time that ran backwards, is another program under the same number.
        if known is None or known.name != name or used_s < before_s or now <= then:
            process = psutil.Process(process.pid)
            command = " ".join(process.cmdline())[:LONGEST_COMMAND]
            user, started = process.username(), process.create_time()
            return Process(process.pid, name, user, command, started, ram_mib=ram_mib), used_s, now
        return known._replace(cpu_pct=100 * (used_s - before_s) / (now - then), ram_mib=ram_mib), used_s, now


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


def disks() -> list[Disk]:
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


class Network:
    """The network interfaces, with the counters that their rates are measured from."""

    def __init__(self) -> None:
        self._counts: dict[str, tuple[int, int]] = {}
        self._read_at = 0.0

    def interfaces(self) -> list[Interface]:
        before, elapsed_s = self._counts, time.monotonic() - self._read_at
        self._read_at += elapsed_s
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


class Host(Protocol):
    """What samples do not carry. A call blocks, may raise OSError, and gives rates since the one before."""

    def processes(self) -> list[Process]: ...

    def disks(self) -> list[Disk]: ...

    def interfaces(self) -> list[Interface]: ...


class ThisHost:
    """The machine that jettop runs on."""

    def __init__(self) -> None:
        self._scanner, self._network = Scanner(), Network()

    def processes(self) -> list[Process]:
        return self._scanner.scan()

    def disks(self) -> list[Disk]:
        return disks()

    def interfaces(self) -> list[Interface]:
        return self._network.interfaces()
