"""What watching a board through ssh costs: bytes on the wire, and CPU at each end.

    python -m benchmarks.remote BOARD_FOLDER [--boards 20] [--seconds 60]

Run it from the checkout, on Linux. It starts its own sshd on loopback, which serves the folder as a board.
The readings in the folder should be changing, or they will compress too well.
"""

import os
import socket
import struct
import tempfile
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import click
import psutil

from jettop.sources.remote.source import RemoteSource
from tests.sources.remote.sshd import Hosts, Sshd, Wire

WARM_UP_S = 3
HEADER_BYTES = 52  # IPv4, and TCP with timestamps


def tree_cpu_s(processes):
    """With the children that they have waited for."""
    total = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess, OSError):
            clock = ~process.pid << 3 | 2  # the process's own, since ticks of 10 ms are too coarse
            total += time.clock_gettime(clock) + sum(process.cpu_times()[2:4])
    return total


def segments(connection):
    """tcpi_segs_out and tcpi_segs_in, which count bare acknowledgements too."""
    return sum(struct.unpack_from("II", connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 144), 136))


def follow(source, counts):
    for _ in source:
        counts[source.name] += 1


def measure(hosts, wire, folder, boards, seconds):
    names = [hosts.add(folder, Port=wire.port) for _ in range(boards)]
    counts, sources = dict.fromkeys(names, 0), []
    for name in names:
        sources.append(RemoteSource(name, batch=True))
        threading.Thread(target=follow, args=(sources[-1], counts), name="jettop follow", daemon=True).start()
    time.sleep(WARM_UP_S)
    server = psutil.Process(hosts.sshd.process.pid)
    clients = [child for child in psutil.Process().children() if child.name() == "ssh"]
    threads = [thread for thread in threading.enumerate() if thread.name.startswith("jettop")]

    def totals():
        return {
            "samples": sum(counts.values()),
            "bytes, both ways": wire.bytes,
            "bytes, with TCP/IP headers": wire.bytes + HEADER_BYTES * sum(map(segments, wire.connections)),
            "ms of CPU on the board, with sshd": 1e3 * tree_cpu_s(server.children(recursive=True)),
            "ms of CPU in jettop": 1e3
            * sum(time.clock_gettime(time.pthread_getcpuclockid(thread.ident)) for thread in threads),
            "ms of CPU in ssh": 1e3 * tree_cpu_s(clients),
        }

    before = totals()
    time.sleep(seconds)
    after = totals()
    for source in sources:
        source.stop()
    return {name: (after[name] - before[name]) / seconds / boards for name in after}


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, resolve_path=True))
@click.option("--boards", type=click.IntRange(1), default=1, show_default=True)
@click.option("--seconds", type=click.IntRange(1), default=60, show_default=True)
def main(folder, boards, seconds):
    with tempfile.TemporaryDirectory() as scratch:
        sshd = Sshd(Path(scratch))
        try:
            hosts = Hosts(sshd, Path(scratch))
            os.environ["JETTOP_SSH"] = hosts.command
            with closing(Wire(sshd)) as wire:
                rates = measure(hosts, wire, folder, boards, seconds)
        finally:
            sshd.stop()
    print("Each second, for each board:")
    for name, rate in rates.items():
        print(f"{rate:10.2f}  {name}")


if __name__ == "__main__":
    main()
