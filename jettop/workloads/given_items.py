"""A count of items that the user gives for a log, as its work."""

from itertools import pairwise

from jettop.model.errors import JettopError
from jettop.model.timeline import Timeline
from jettop.model.units import known_precision
from jettop.model.work import Work, Workload

_BREAKS = "The log has breaks. All of the --items are taken as done in the time that has samples."


def as_work(
    timeline: Timeline, rows: range, items: float, ops_per_item: float | None, precision: str | None
) -> list[Work]:
    """Records for the timeline's last row, which spread the items evenly over some rows, between breaks."""
    times, last_s = timeline.time_s, timeline.time_s[-1]
    edges = sorted({rows.start, rows.stop, *filter(rows.__contains__, timeline.breaks)})
    spans = [(times[start] - last_s, times[stop - 1] - last_s) for start, stop in pairwise(edges)]
    if not (seconds := sum(end_s - start_s for start_s, end_s in spans)):
        raise JettopError("--items needs two samples in a row, to give a rate")
    stated = known_precision(precision)
    workload = Workload("--items", stated, notes=(_BREAKS,) * (len(spans) > 1))
    shares = ((span, items * (span[1] - span[0]) / seconds) for span in spans)
    return [Work(workload, *span, own, ops_per_item and own * ops_per_item) for span, own in shares if own]
