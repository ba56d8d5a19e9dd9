"""The breaks in a timeline: which of them are reboots, and what to say of each."""

from collections.abc import Iterator
from math import isnan

from jettop.model.boots import Edge, Reboot, reboot_between
from jettop.model.sample import silence_limit_s
from jettop.model.timeline import Timeline
from jettop.model.units import format_duration


def reboot_at(timeline: Timeline, row: int) -> Reboot | None:
    """Only within one run is the time between two rows known apart from the board's clock."""
    if not row or (kind := timeline.breaks.get(row)) not in ("gap", "new_run"):
        return None
    passed_s = timeline.time_s[row] - timeline.time_s[row - 1] if kind == "gap" else 0.0
    return reboot_between(Edge.at(timeline, row - 1), Edge.at(timeline, row), passed_s)


def break_rows(timeline: Timeline, start: int) -> list[int]:
    return timeline.break_rows(max(start, 1), len(timeline))


def describe_breaks(timeline: Timeline, start: int) -> Iterator[tuple[int, str, str]]:
    """(row, kind, text) for each event that the breaks make, from a row on."""
    for row in break_rows(timeline, start):
        kind = timeline.breaks[row]
        passed_s = timeline.time_s[row] - timeline.time_s[row - 1]
        stamped_s = timeline.timestamp[row] - timeline.timestamp[row - 1]
        if kind == "gap":
            yield row, kind, f"Gap of {format_duration(passed_s)}"
        elif kind == "new_run" and passed_s > silence_limit_s(_step_before_s(timeline, row)):
            # With no clock to go by, a recording knows only how long the new boot has been up.
            is_least = reboot_at(timeline, row) and not abs(stamped_s - passed_s) < 1
            yield row, "gap", f"Gap of {'at least ' * bool(is_least)}{format_duration(passed_s)}"
            yield row, kind, "New run"
        elif kind == "new_run":
            yield row, kind, "New run" + (f", {format_duration(stamped_s)} later" if stamped_s >= 2 else "")
        elif isnan(stamped_s):
            yield row, kind, "Clock jump"
        else:
            jump_s = stamped_s - passed_s
            yield row, kind, f"Clock jump, {format_duration(abs(jump_s))} {'back' if jump_s < 0 else 'ahead'}"


def _step_before_s(timeline: Timeline, row: int) -> float:
    """The time between the last two samples before a break, if no other break parts them."""
    return (
        0.0 if row < 2 or row - 1 in timeline.breaks else timeline.time_s[row - 1] - timeline.time_s[row - 2]
    )
