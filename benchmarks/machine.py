"""Where the figures come from."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

import psutil

from benchmarks import peers


def describe(runs):
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = f"{named[1]} ({platform.machine()})" if named else platform.machine()
    memory_gib = psutil.virtual_memory().total / 2**30
    versions = {name: version(name) for name in ("jettop", "textual", "numpy")} | peers.VERSIONS
    return (
        f"- Machine: {processor}, {os.cpu_count()} cores, {memory_gib:.0f} GiB; "
        f"load average {os.getloadavg()[0]:.2f} at the start.\n"
        f"- System: {platform.freedesktop_os_release()['PRETTY_NAME']}, Python {platform.python_version()}.\n"
        f"- Versions: {', '.join(f'{name} {number}' for name, number in versions.items())}.\n"
        f"- {_describe_runs(runs)}"
    )


def _describe_runs(runs):
    if runs == 1:
        return (
            "Each ratio rests on a single pair of runs. CPU times vary by about 15% between runs, "
            "so a result that close to its goal could go either way. `--runs` takes more."
        )
    return (
        f"Paired, interleaved runs: {runs}. A figure is their median, with the range in brackets. "
        "A ratio is the median of each pair's ratio."
    )
