"""A remote board's processes and disks, as its login sees them."""

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from jettop.sources.host import LONGEST_COMMAND, Disk, Interface, Process
from jettop.sources.remote.usage import usage_rows

_DESCRIBED_AT_ONCE = 500  # new processes; any others wait for the next scan

_HEAD = re.compile(r"(\d{1,12}\.\d+) .*\nKernelPageSize: +(\d{1,5}) kB")
_OWNER = re.compile(r"^/proc/(\d{1,9}) (.*)$", re.M)
_COMMAND = re.compile(r"^/proc/(\d{1,9})/cmdline:(.*)$", re.M)
_DISK = re.compile(r"^(\S+) +(\d{1,18}) +(\d{1,18}) +\d+ +\S+ +(/.*)$", re.M)


class _Seen(NamedTuple):
    process: Process
    used_s: float
    uptime_s: float  # of the board, so that the link's delays play no part


class RemoteHost:
    """`call` runs a function of board.sh, and returns its output or raises OSError."""

    def __init__(self, call: Callable[..., bytes]) -> None:
        self._call = call
        self._seen: dict[tuple[int, str, str], _Seen] = {}

    def processes(self) -> list[Process]:
        listing, seen = os.fsdecode(self._call("process_usage")), {}
        head, usage = _HEAD.match(listing), usage_rows(listing)
        if not (head and usage):
            raise OSError("the board lacks a tool for it")
        uptime_s, page_mib = float(head[1]), int(head[2]) / 1024
        for pid, name, used_s, started, pages in usage:
            key = int(pid), name, started
            process, before_s, then = self._seen.get(key) or (Process(int(pid), name), 0.0, uptime_s)
            is_later = uptime_s > then and used_s >= before_s
            cpu_pct = 100 * (used_s - before_s) / (uptime_s - then) if is_later else None
            seen[key] = _Seen(process._replace(cpu_pct=cpu_pct, ram_mib=pages * page_mib), used_s, uptime_s)
        self._seen = seen
        self._describe_new()
        return [each.process for each in seen.values()]

    def disks(self) -> list[Disk]:
        """One for each device."""
        found: dict[str, Disk] = {}
        for device, total_kib, used_kib, mount in _DISK.findall(os.fsdecode(self._call("disk_usage"))):
            found.setdefault(device, Disk(mount, int(used_kib) * 1024, int(total_kib) * 1024))
        return list(found.values())

    def interfaces(self) -> list[Interface]:
        """Not read, as a board need have no tool that gives their addresses."""
        return []

    def _describe_new(self) -> None:
        """A user and a command line cross the link once, the largest processes' first."""
        new = [key for key, each in self._seen.items() if not each.process.user]
        new = sorted(new, key=lambda key: -(self._seen[key].process.ram_mib or 0))[:_DESCRIBED_AT_ONCE]
        if not new:
            return
        text = os.fsdecode(self._call("described", str(LONGEST_COMMAND), *(str(pid) for pid, *_ in new)))
        owners, commands = dict(_OWNER.findall(text)), dict[str, str]()
        for pid, words in _COMMAND.findall(text):
            commands[pid] = f"{commands.get(pid, '')} {words}".strip()[:LONGEST_COMMAND]
        for key in new:
            seen, pid = self._seen[key], str(key[0])
            if owners and pid not in owners:  # it has ended, as the scan's own always have
                del self._seen[key]
                continue
            process = seen.process._replace(user=owners.get(pid, ""), command=commands.get(pid, ""))
            self._seen[key] = seen._replace(process=process)
