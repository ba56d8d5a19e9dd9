"""Reboots, out-of-memory kills and recordings cut short, each with the state of the board just before."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf, isnan, nan
from operator import itemgetter

from jettop.analysis.derived import ram_full_pct
from jettop.analysis.events.stalls import StallFinder
from jettop.model import facts as fact
from jettop.model.boots import Edge, Reboot, stamped_s
from jettop.model.metrics import FAN_STALLED, OOM_KILLS
from jettop.model.sample import wall_time
from jettop.model.timeline import Timeline, round_float32
from jettop.model.units import MEBIBYTES, format_duration, format_value, printable

LOOK_BACK_S = 60.0
_WORTH_NAMING = 0.1  # of the RAM in use
_PROMPT_BOOT_S = 120.0

# Patterns for the names in the Tegra PMC driver: NVIDIA's for Linux 4.9, and the mainline one up to Thor.
_RESET_CAUSES = {
    "WDT|WATCHDOG": "a watchdog, as after a hang",
    "SYS_RESET_N|POWER_ON_RESET": "power-on or the reset line, as after a power cut",
    "MAINSWRST|SW_MAIN|SOFTWARE_RESET": "software, as in a reboot or a kernel panic",
    "^(TEGRA_)?SENSOR|AOTAG|THERM_FAULT": "overheating",
    "^VMON|POWER_BAD": "a supply voltage out of range",
}


@dataclass(frozen=True)
class PostMortem:
    """The worst of the minute before something died. None is what the log does not tell."""

    hottest_c: float | None
    throttling: bool | None
    fan_stalled: bool | None
    over_current: bool | None
    out_of_memory: bool | None
    ram_pct: float | None
    ram_used_mib: float | None
    ram_users: dict[str, int]  # MiB by name
    gpu_users: dict[str, int]
    clean_stop: bool | None = None
    reset_reason: str | None = None

    def __str__(self) -> str:
        return ", ".join(self._findings())

    def _findings(self) -> Iterator[str]:
        if self.hottest_c is not None:
            yield f"{self.hottest_c:.0f}°C"
        yield from ["throttling"] * bool(self.throttling)
        yield from ["fan stalled"] * bool(self.fan_stalled)
        yield from ["over-current"] * bool(self.over_current)
        yield from ["an out-of-memory kill"] * bool(self.out_of_memory)
        if self.ram_pct is None or self.ram_used_mib is None:
            return
        yield f"RAM {self.ram_pct:.0f}%"
        for name, mib in _held(self.ram_users, self.gpu_users).most_common(1):
            if mib > self.ram_used_mib / 2:
                yield f"most of it {printable(name)}"
            elif mib > self.ram_used_mib * _WORTH_NAMING:
                yield f"{format_value(mib, MEBIBYTES)} of it {printable(name)}"


def reboot(timeline: Timeline, row: int, since: int, how: Reboot) -> tuple[str, PostMortem]:
    """`row` is the first of the new boot, and `since` that of the old."""
    before, after = Edge.at(timeline, row - 1), Edge.at(timeline, row)
    clean, reason = timeline.endings.get(row), after.facts.get(fact.RESET_REASON)
    found = replace(_look_back(timeline, row - 1, since), clean_stop=clean, reset_reason=reason)
    down_s = after.booted - before.timestamp if stamped_s(before, after) > 0 else nan
    text, minute = "Rebooted" if how == "certain" else "Likely rebooted", "the minute before"
    if down_s > -_PROMPT_BOOT_S:
        text += f" at {_time_of_day(after.booted, after)}"
    elif not isnan(before.timestamp):  # the new boot's clock is not set yet
        text += f" after {_time_of_day(before.timestamp, before)}"
    text += {True: " after a clean stop", False: " without a clean stop", None: ""}[clean]
    if down_s > _PROMPT_BOOT_S:
        text, minute = f"{text}, {format_duration(down_s)} after the last sample", "the last minute recorded"
    return _told(text, found, minute) + (f". {reset_words(reason)}" if reason else ""), found


def kill(timeline: Timeline, row: int, since: int, count: float) -> tuple[str, PostMortem]:
    found = _look_back(timeline, row, since)
    victims = "a process" if count == 1 else f"{count:,.0f} processes"
    return _told(f"Out of memory: the kernel killed {victims}", replace(found, out_of_memory=None)), found


def unclean_end(timeline: Timeline, row: int, since: int) -> tuple[str, PostMortem]:
    """`row` follows the last that the recorder wrote."""
    found = replace(_look_back(timeline, row - 1, since), clean_stop=False)
    return _told("The recording stops without a clean end", found), found


def reset_words(reason: str) -> str:
    cause = next((words for pattern, words in _RESET_CAUSES.items() if re.search(pattern, reason)), None)
    return printable(f"Reset by {cause} ({reason})" if cause else f"Reset reason {reason}")


def _told(what: str, found: PostMortem, minute: str = "the minute before") -> str:
    return f"{what}. In {minute}: {found}" if str(found) else what


def _time_of_day(timestamp: float, edge: Edge) -> str:
    return f"{wall_time(timestamp, edge.facts):%H:%M}"


def _look_back(timeline: Timeline, last: int, since: int) -> PostMortem:
    first = bisect_left(timeline.time_s, timeline.time_s[last] - LOOK_BACK_S, min(since, last), last)

    def column(name: str) -> Sequence[float]:
        return timeline.columns.get(name, ())[first : last + 1] or [nan] * (last + 1 - first)

    def seen(name: str) -> bool | None:
        return None if (top := _highest(column(name))) is None else top > 0

    totals, kills = column("ram.total_mib"), [count for count in column(OOM_KILLS) if count >= 0]
    ram_pct = _highest(list(map(ram_full_pct, totals, column("ram.available_mib"), column("ram.used_mib"))))
    changes, row_of = timeline.fact_changes, itemgetter(0)
    later = changes[bisect_left(changes, first, key=row_of) : bisect_left(changes, last + 1, key=row_of)]
    scans = (
        (fact.users_in(facts, fact.RAM_USERS), fact.users_in(facts, fact.GPU_USERS))
        for facts in (timeline.facts_at(first), *(facts for _, facts in later))
    )
    ram_users, gpu_users = max(scans, key=lambda scan: _held(*scan).total())
    return PostMortem(
        hottest_c=_highest(column("heat.hottest_c")),
        throttling=seen("heat.throttling"),
        fan_stalled=seen(FAN_STALLED) and any(StallFinder().find(timeline, first, last + 1, bulk=False)),
        over_current=seen("overcurrent.new_count"),
        out_of_memory=kills[-1] > kills[0] if kills else None,
        ram_pct=None if ram_pct is None else round(ram_pct, 1),
        ram_used_mib=None if ram_pct is None else round(ram_pct * (_highest(totals) or 0) / 100),
        ram_users=ram_users,
        gpu_users=gpu_users,
    )


def _held(ram_users: dict[str, int], gpu_users: dict[str, int]) -> Counter[str]:
    """The GPU's memory is RAM too, and no part of a process's resident size."""
    return Counter(ram_users) + Counter(gpu_users)


def _highest(values: Sequence[float]) -> float | None:
    top = max(-inf, *values)  # no NaN is greater than the starting value
    return round_float32(top) if abs(top) < inf else None
