"""Names the process that writes a recording, so that a reader can tell one that grows from one cut short."""

import os
import time
from contextlib import suppress
from pathlib import Path
from zlib import crc32

_RECENT_S = 120.0  # allows for a copy's travel, and for two machines' clocks


def of_this_process() -> str:
    return f"{_place()}:{os.getpid()}"


def may_be_running(writer: str, last_timestamp: float, step_s: float) -> bool:
    """Where the process is out of sight, as on another machine, the age of its last sample decides."""
    place, _, pid = writer.partition(":")
    if not place or place != _place():
        return abs(time.time() - last_timestamp) < _RECENT_S + 2 * step_s
    try:
        os.kill(int(pid), 0)  # sends nothing
    except (OSError, ValueError, OverflowError) as error:
        return isinstance(error, PermissionError)
    return True


def _place() -> str:
    """Where a process id has its meaning: this boot, and this container."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_bytes()
        return f"{crc32(boot + os.readlink(b'/proc/self/ns/pid')):08x}"
    return ""
