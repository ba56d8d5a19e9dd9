"""One moment of a board."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from typing import Literal, NamedTuple

from jettop.model.facts import UTC_OFFSET_S, Facts
from jettop.model.work import Work

# What can separate a sample from the one before it. Nothing is integrated or drawn across one.
Break = Literal["gap", "clock_jump", "new_run"]


class GpuProcess(NamedTuple):
    """A process that holds GPU memory."""

    pid: int
    name: str
    memory_mib: float | None


@dataclass(frozen=True, slots=True)
class Sample(Mapping[str, float]):
    """Maps metric names to numbers. What could not be read has no key."""

    time_s: float  # from the first sample; never runs backwards
    readings: Mapping[str, float]
    timestamp: float | None = None  # the board's clock, in seconds since 1970
    facts: Facts = field(default_factory=dict)
    after: Break | None = None
    gpu_processes: tuple[GpuProcess, ...] = ()  # live only: timelines do not keep them
    work: tuple[Work, ...] = ()  # what was finished since the sample before
    precision: str | None = None  # of the `flops.*` readings, once they have been derived

    def __getitem__(self, name: str) -> float:
        return self.readings[name]

    def __contains__(self, name: object) -> bool:
        return name in self.readings

    def __iter__(self) -> Iterator[str]:
        return iter(self.readings)

    def __len__(self) -> int:
        return len(self.readings)

    @property
    def when(self) -> datetime | None:
        return None if self.timestamp is None else wall_time(self.timestamp, self.facts)


@dataclass
class Draft:
    """A live sample while readers are still adding to it."""

    readings: dict[str, float] = field(default_factory=dict)
    facts: dict[str, str] = field(default_factory=dict)
    gpu_processes: list[GpuProcess] = field(default_factory=list)
    work: list[Work] = field(default_factory=list)


def silence_limit_s(interval_s: float) -> float:
    """How long a source may be quiet before its last sample is stale and the wait is a gap."""
    return max(3.0, 2.5 * interval_s)


def wall_time(timestamp: float, facts: Facts) -> datetime:
    """Local time on the board. Stamps without a zone are kept as UTC, and come back naive."""
    naive = datetime(1970, 1, 1) + timedelta(seconds=timestamp)
    if UTC_OFFSET_S not in facts:
        return naive
    offset = timedelta(seconds=int(facts[UTC_OFFSET_S]))
    return (naive + offset).replace(tzinfo=timezone(offset))
