"""A line with two clocks: they agree, or the one that makes sense wins."""

from math import inf, isnan, nan
from operator import sub
from typing import Literal

from jettop.model.sample import silence_limit_s
from jettop.sources.tegrastats.stamps import EARLIEST_DATED, NO_DATE, NO_ZONE

_ZONE_STEP_S = 900
_FARTHEST_ZONE_S = 14 * 3600 + _ZONE_STEP_S / 2
_MOST_DRIFT_S = 1.25  # between clocks that keep pace: the own stamp's whole second, and a pipe's jitter
_MOST_SKEW_S = 2  # between clocks that agree, beyond a time zone

_OWN_WINS = "The time before each line does not agree with tegrastats' own stamp, so the stamp is used"
_PREFIX_WINS = "The stamps of tegrastats are behind the time before each line, so that time is used"

Relation = Literal["alone", "alone undated", "undated", "earlier", "near", "later"]
Stamps = tuple[list[float], list[float]]  # and their zones


def relation(own: float, prefix: float) -> Relation | None:
    """How a line's prefix stands to its own stamp. `near` is within the reach of a time zone."""
    if prefix != prefix:
        return None
    if own != own:
        return "alone undated" if prefix < EARLIEST_DATED else "alone"
    if prefix < NO_DATE:  # it may count anything
        return None
    if abs(prefix - own) <= _FARTHEST_ZONE_S:
        return "near"
    return "undated" if prefix < EARLIEST_DATED else "later" if prefix > own else "earlier"


class ClockPair:
    """The two clocks of a run of lines. The prefix counts only while it keeps pace with the own stamp."""

    def __init__(self, relation: Relation) -> None:
        self.relation = relation
        self.note = ""  # empty while they agree
        self._own_won = False
        self._first_prefix = self._first_ahead_s = nan
        self._drift_s = (inf, -inf)  # the least and the most since then
        self._zone = NO_ZONE  # from when they last agreed

    def choose(self, own: list[float], prefixes: list[float], zones: list[float]) -> Stamps:
        ahead_s = list(map(sub, prefixes, own))
        if isnan(self._first_ahead_s):
            self._first_prefix, self._first_ahead_s = prefixes[0], ahead_s[0]
        drifts = [_beyond_zone(each - self._first_ahead_s) for each in ahead_s]
        least, most = self._drift_s = min(self._drift_s[0], *drifts), max(self._drift_s[1], *drifts)
        keeps_pace = most - least < _MOST_DRIFT_S and not self._own_won
        skew_s = _beyond_zone(self._first_ahead_s) + least

        if keeps_pace and self.relation == "undated":
            return own, [NO_ZONE] * len(own)
        if keeps_pace and self.relation == "near" and abs(skew_s) <= _MOST_SKEW_S:
            return self._agreed(own, prefixes, ahead_s, knows_utc=zones[0] != NO_ZONE)
        # A board that has lost its time is behind, and a counter that only looks like a date runs too fast.
        is_behind = self.relation == "later" and (self.note or own[-1] - own[0] > _MOST_DRIFT_S)
        has_stopped = min(own) == max(own) and 1 < (prefixes[-1] - prefixes[0]) / silence_limit_s(0) < len(
            own
        )
        if (keeps_pace and is_behind) or has_stopped:
            self.note = _PREFIX_WINS
            return prefixes, zones
        self._own_won = True
        if prefixes[-1] != self._first_prefix:  # one that never advances is no clock
            self.note = _OWN_WINS
        in_utc = own if self._zone == NO_ZONE else [stamp - self._zone for stamp in own]
        return in_utc, [self._zone] * len(own)

    def _agreed(
        self, own: list[float], prefixes: list[float], ahead_s: list[float], knows_utc: bool
    ) -> Stamps:
        """The prefix adds its fractions of a second, and the difference between the two is the time zone."""
        zones = [(_ZONE_STEP_S / 2 - each) // _ZONE_STEP_S * _ZONE_STEP_S for each in ahead_s]
        stamps = list(map(sub, own, zones)) if all(map(float.is_integer, prefixes)) else prefixes
        if not knows_utc:
            return [stamp + zone for stamp, zone in zip(stamps, zones, strict=True)], [NO_ZONE] * len(own)
        self._zone = zones[-1]
        return stamps, zones


def _beyond_zone(difference_s: float) -> float:
    return (difference_s + _ZONE_STEP_S / 2) % _ZONE_STEP_S - _ZONE_STEP_S / 2
