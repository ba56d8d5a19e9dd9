"""A live board without a screen: one settled look at it, its samples in a loop, or a recording of them."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Generator, Iterable, Iterator
from contextlib import aclosing, closing
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from jettop.analysis.analyst import BRIEF_HISTORY, Analyst
from jettop.analysis.gauge import Gauge
from jettop.analysis.verdict import Verdict
from jettop.model import facts as fact
from jettop.model.errors import JettopError
from jettop.model.sample import Sample
from jettop.sources.opening import SourceOptions, open_board
from jettop.specs.overrides import Overrides

if TYPE_CHECKING:
    from jettop.sources.board.source import BoardSource

SETTLING_INTERVAL_S = 0.3
_LONGEST_SETTLING_S = 1.3


class Snapshot(NamedTuple):
    """One analysed sample, and what it means."""

    sample: Sample
    gauge: Gauge
    verdict: Verdict | None


def settle(
    source: BoardSource, raw_samples: Iterable[Sample], overrides: Overrides | None = None
) -> Snapshot:
    """Late enough to hold what takes two looks: CPU load, new events and rates."""
    analyst = Analyst(overrides)
    for row, raw in enumerate(raw_samples):
        sample = analyst.add(raw)
        complete = row > 0 and "cpu.load_pct" in sample and not source.awaiting
        if complete or source.kind == "capture" or sample.time_s >= _LONGEST_SETTLING_S:
            gauge, verdict = analyst.gauge_at(row, sample), analyst.verdict_at(row)
            return Snapshot(replace(sample, time_s=0.0, after=None), gauge, verdict)
    raise JettopError(f"{source.name} gave no sample" + (f": {source.trouble}" if source.trouble else ""))


def with_overrides(raw: Sample, analyst: Analyst) -> Sample:
    """For a recording: the sample, with the module and mode that the user has chosen among its facts."""
    device, mode = analyst.overrides.device, analyst.overrides.mode
    chosen = {fact.DEVICE: device and device.id, fact.POWER_MODE: mode and analyst.setup.mode_name}
    stated = {name: text for name, text in chosen.items() if text}
    return replace(raw, facts={**raw.facts, **stated}) if stated else raw


class Samples:
    """Analysed samples, for `for` and `async for`. Each loop opens the board, and frees it when left."""

    def __init__(self, options: SourceOptions) -> None:
        self._options = options
        self._loop: Iterator[Sample] | None = None

    def __next__(self) -> Sample:
        """So that `next(jettop.samples())` gives one sample."""
        self._loop = self._loop or iter(Samples(self._options))
        return next(self._loop)

    def __iter__(self) -> Generator[Sample, None, None]:
        analyst = Analyst(self._options.overrides, history=BRIEF_HISTORY)
        with closing(iter(open_board(self._options))) as raw_samples:
            yield from map(analyst.add, raw_samples)

    async def __aiter__(self) -> AsyncGenerator[Sample, None]:
        import asyncio

        analyst = Analyst(self._options.overrides, history=BRIEF_HISTORY)
        # This thread cannot hang the exit, since opening gives up on a file that blocks.
        source = await asyncio.to_thread(open_board, self._options)
        async with aclosing(source.__aiter__()) as raw_samples:
            async for sample in raw_samples:
                yield analyst.add(sample)
