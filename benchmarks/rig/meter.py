"""meter.py READY SIZE WARM_UP_S SECONDS COMMAND...: print what a program on a terminal costs, as JSON.

It waits until the pattern READY is on the screen, lets the program warm up, and then watches its whole
process tree. Wake-ups are the voluntary context switches of the threads that are alive at the end.
"""

import json
import re
import shlex
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import click
import psutil

from benchmarks.screen import TimedTerminal


def cpu_s(process):
    """Its own clock counts nanoseconds. The children that it has waited for count in clock ticks."""
    times, clock = process.cpu_times(), ~process.pid << 3 | 2  # as clock_getcpuclockid(3) works it out
    return time.clock_gettime(clock) + times.children_user + times.children_system


def usage(root):
    """The CPU seconds and resident bytes of a process tree, and the wake-ups of each thread."""
    cpu, resident, wakeups = 0.0, 0, {}
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.NoSuchProcess, OSError):
            cpu += cpu_s(process)
            resident += process.memory_info().rss
            for task in Path(f"/proc/{process.pid}/task").iterdir():
                status = (task / "status").read_bytes()
                wakeups[task.name] = int(re.search(rb"\nvoluntary_ctxt_switches:\s+(\d+)", status)[1])
    return cpu, resident, wakeups


def measure(command, ready, size, warm_up_s, seconds):
    with (
        tempfile.TemporaryDirectory() as scratch,
        TimedTerminal(f"exec {shlex.join(command)}", size, cwd=scratch) as terminal,
    ):
        first_frame_s = terminal.seconds_until(re.compile(ready, re.M).search)
        root = psutil.Process(terminal.process.pid)
        terminal.output_in(warm_up_s)
        terminal.check_running()
        (cpu_before, _, woken), started = usage(root), time.monotonic()
        sent = len(terminal.output_in(seconds))
        terminal.check_running()
        (cpu, resident, wakeups), elapsed_s = usage(root), time.monotonic() - started
    return {
        "first_frame_s": first_frame_s,
        "cpu_ms_per_s": 1e3 * (cpu - cpu_before) / elapsed_s,
        "rss_mb": resident / 2**20,
        "bytes_per_s": sent / seconds,
        "wakeups_per_s": sum(count - woken.get(task, 0) for task, count in wakeups.items()) / elapsed_s,
    }


@click.command(help=__doc__)
@click.argument("ready")
@click.argument("size")
@click.argument("warm_up_s", type=float)
@click.argument("seconds", type=float)
@click.argument("command", nargs=-1, required=True)
def main(command, ready, size, warm_up_s, seconds):
    click.echo(json.dumps(measure(command, ready, tuple(map(int, size.split("x"))), warm_up_s, seconds)))


if __name__ == "__main__":
    main()
