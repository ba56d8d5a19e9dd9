"""What two samples on either side of a break say about it: whether the board rebooted, and how long it took.

Many Jetsons have no battery for their clock. It restarts in 1970, and is set once the network is up.
"""

from __future__ import annotations

from math import isnan, nan
from typing import Literal, NamedTuple

from jettop.model import facts as fact
from jettop.model.facts import Facts
from jettop.model.timeline import Timeline

_CLOCK_IS_SET = 1.2e9  # in 2008, before any Jetson
_SLACK_S = 5.0  # the boot time is rounded, and follows the clock only in steps

Reboot = Literal["certain", "likely"]


class Edge(NamedTuple):
    """The last sample before a break, or the first after it."""

    timestamp: float
    facts: Facts

    @classmethod
    def at(cls, timeline: Timeline, row: int) -> Edge:
        return cls(timeline.timestamp[row], timeline.facts_at(row))

    @property
    def booted(self) -> float:
        try:
            booted = float(self.facts[fact.BOOTED])
        except (KeyError, ValueError):
            return nan
        return booted if 0 <= self.timestamp - booted + _SLACK_S < _CLOCK_IS_SET else nan

    @property
    def uptime_s(self) -> float:
        return self.timestamp - self.booted


def stamped_s(before: Edge, after: Edge) -> float:
    """The time between them by the clock. NaN unless that was set on both sides, and ran forwards."""
    return after.timestamp - before.timestamp if _CLOCK_IS_SET < before.timestamp <= after.timestamp else nan


def tells_of_boot(facts: Facts) -> bool:
    """Without that, as in any tegrastats log, no reboot can be seen."""
    return fact.BOOT_ID in facts or fact.BOOTED in facts


def reboot_between(before: Edge, after: Edge, passed_s: float = 0.0) -> Reboot | None:
    """`passed_s` is how much time is known to have passed, by a clock that nobody sets."""
    if before.facts.get(fact.HOSTNAME) != after.facts.get(fact.HOSTNAME):
        return None
    if fact.BOOT_ID in before.facts and fact.BOOT_ID in after.facts:
        return "certain" if before.facts[fact.BOOT_ID] != after.facts[fact.BOOT_ID] else None
    if not passed_s and before.booted > _CLOCK_IS_SET and abs(after.booted - before.booted) <= _SLACK_S:
        return None  # also where two recordings overlap, or are out of order
    if after.uptime_s < before.uptime_s + passed_s - _SLACK_S:
        return "certain"
    # A clock that was set far ahead between two runs looks the same.
    moved = after.booted > max(before.timestamp, before.booted + _SLACK_S)
    return "likely" if moved and not passed_s and stamped_s(before, after) > 0 else None


def downtime_s(before: Edge, after: Edge) -> float:
    """The time between two runs of a recorder, or the least that it can have been. NaN if nothing tells."""
    by_clock_s = stamped_s(before, after)
    if reboot_between(before, after):
        return after.uptime_s if isnan(by_clock_s) else by_clock_s
    if abs(after.booted - before.booted) <= _SLACK_S:
        return after.timestamp - before.timestamp
    by_uptime_s = after.uptime_s - before.uptime_s  # the clock has been set meanwhile
    same_host = before.facts.get(fact.HOSTNAME) == after.facts.get(fact.HOSTNAME)
    return by_uptime_s if same_host and by_uptime_s > 0 else by_clock_s
