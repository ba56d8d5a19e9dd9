"""Finds the time zone of a log that names none, as tegrastats' logs do."""

import os
import shutil
import time
from collections.abc import Callable

from jettop.model.errors import JettopError

_ODD_ZONES_H = (-9.5, -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 8.75, 9.5, 10.5, 12.75, 13.75)
_ZONES_S = [round(3600 * hours) for hours in (*range(-12, 15), *_ODD_ZONES_H)]


class AmbiguousZoneError(JettopError):
    """Several zones fit, and nothing tells them apart."""


def own_zone_s(epoch_s: float) -> int:
    """This computer's offset from UTC at that time. `TZ` sets it."""
    return time.localtime(epoch_s).tm_gmtoff


def find_zone(fit: Callable[[int], int], epoch_s: float) -> tuple[int | None, list[str]]:
    """The log's offset from UTC at about that time, or None if none fits, and a note unless it is plain.

    `fit` says how well an offset puts some epoch times in the log; 0 is not at all.
    """
    own = own_zone_s(epoch_s)
    fits = {zone: score for zone in {own, *_ZONES_S} if (score := fit(zone))}
    if fits.keys() <= {own}:
        return own if fits else None, []
    if own in fits:
        # A computer without tegrastats did not take the log, and boards are often left on UTC.
        is_the_boards = os.environ.get("TZ") or shutil.which("tegrastats")
        fits = {zone: score for zone, score in fits.items() if zone in (own, own if is_the_boards else 0)}
    best = sorted(zone for zone, score in fits.items() if score == max(fits.values()))
    if len(best) > 1:
        which = (" and " if len(best) == 2 else " to ").join(map(_name, (best[0], best[-1])))
        raise AmbiguousZoneError(
            f"the log names no time zone, and the times fit {which}. "
            "Set TZ to the board's zone, as in 'TZ=UTC jettop …' or 'TZ=Europe/Berlin jettop …'"
        )
    why = "as on this computer; if the board's differs, set TZ" if best == [own] else "which fits best"
    return best[0], [f"The log names no time zone. It is read as {_name(best[0])}, {why}."]


def _name(offset_s: int) -> str:
    hours, minutes = divmod(abs(offset_s) // 60, 60)
    return f"UTC{'-' if offset_s < 0 else '+'}{hours}{f':{minutes}' * bool(minutes)}" if offset_s else "UTC"
