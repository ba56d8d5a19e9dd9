"""Finds the rows at which a board rebooted, the kernel killed a process, or a recorder was cut short."""

from collections.abc import Callable, Iterator
from functools import partial
from math import isnan, nan

from jettop.analysis.columns import view
from jettop.analysis.events import post_mortem
from jettop.analysis.events.breaks import break_rows, reboot_at
from jettop.model.arithmetic import known
from jettop.model.boots import tells_of_boot
from jettop.model.metrics import OOM_KILLS
from jettop.model.timeline import Timeline

DEATHS = ("reboot", "out_of_memory", "unclean_end")

Examine = Callable[[], tuple[str, post_mortem.PostMortem]]


class DeathFinder:
    """Follows one timeline as it grows and is trimmed."""

    def __init__(self) -> None:
        self._boot = self._ending = 0  # the first row of this boot, and the row of the last ending seen
        self._kills = nan

    def find(self, timeline: Timeline, start: int, bulk: bool) -> Iterator[tuple[int, str, Examine]]:
        """A reboot or an end is placed at the last sample before it, which is the one to look at."""
        dropped, kills = timeline.dropped, timeline.columns.get(OOM_KILLS)
        endings = {row for row in timeline.endings if row + dropped > self._ending}
        self._ending = max((row + dropped for row in endings), default=self._ending)
        # A count can also be the same across a break, and yet be of a new boot.
        may_tell = kills or any(tells_of_boot(facts) for *_, facts in timeline.fact_spans(start))
        breaks = break_rows(timeline, start) if may_tell else []
        for row in sorted({*endings, *breaks, *_kill_rows(timeline, start, bulk)}):
            since = max(0, self._boot - dropped)
            if how := reboot_at(timeline, row):
                yield row - 1, "reboot", partial(post_mortem.reboot, timeline, row, since, how)
                self._boot, self._kills, since = row + dropped, 0, row
            elif row in endings and not timeline.endings[row]:
                yield row - 1, "unclean_end", partial(post_mortem.unclean_end, timeline, row, since)
            if kills and row < len(kills) and not isnan(kills[row]):
                if (new := kills[row] - self._kills) > 0:
                    yield row, "out_of_memory", partial(post_mortem.kill, timeline, row, since, new)
                self._kills = kills[row]


def _kill_rows(timeline: Timeline, start: int, bulk: bool) -> list[int]:
    """Those whose count of kills may differ from the one before."""
    if (column := timeline.columns.get(OOM_KILLS)) is None or start == len(column):
        return []
    if bulk:
        counts = view(column)[start:]
        return [start, *(((counts[1:] != counts[:-1]) & known(counts[1:])).nonzero()[0] + start + 1).tolist()]
    return [start, *(row for row in range(start + 1, len(column)) if column[row] != column[row - 1])]
