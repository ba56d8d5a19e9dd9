"""Knows jtop's header line among others, and the delimiter of its table."""

import csv
import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

ENGINE = r"(?:APE|CVNAS|DLA|MSENC|NVDEC|NVDLA|NVENC|NVJPG|OFA|PVA|SE|VIC)(?:\d\w{0,30}|_\w{1,30})?"
TIME = r"(?i:time|timestamp|datetime)"
_READING = (
    rf"CPU[1-9]\d?|GPU\d?|RAM|SWAP|EMC|IRAM|MTS [FB]G|{ENGINE}|fan|Fan \w[\w-]{{0,40}}\d"
    r"|Temp [A-Za-z][\w.-]{1,40}|Power (?:[A-Z][A-Z0-9_]{1,40}|tj|thermal)|power cur|power avg"
)
_HEADING = re.compile(rf"{_READING}|{TIME}|uptime|jetson_clocks|nvp model", re.ASCII)
_IS_READING = re.compile(_READING, re.ASCII)
_HAS_READING = re.compile(rf'(?:^|[,;\t|])[ "]*(?:{_READING})[ "]*(?:$|[,;\t|])', re.ASCII | re.I)
_JTOPS_OWN = {
    "uptime",
    "jetson_clocks",
    "nvp model",
    "Power TOT",
    "power cur",
    "Temp GPU",
    "Temp gpu",
    "CPU1",
}
_LOWER_CASE = ("uptime", "jetson_clocks", "nvp model", "fan", "power cur", "power avg")
_SPELLINGS = {name.lower(): name for name in (*_LOWER_CASE, "Power tj", "Power thermal", "Temp Tdiode")}
_DELIMITERS = ",;\t|"
_LONGEST = 2**14
_MOST_LINES_ABOVE = 200


class Header(NamedTuple):
    """The headings of a table, and what separates its cells."""

    names: tuple[str, ...]
    delimiter: str

    @property
    def known(self) -> list[str]:
        return list(filter(_HEADING.fullmatch, self.names))


@lru_cache(maxsize=8)
def header_of(line: str) -> Header | None:
    """A home-made table may have a `GPU` too, so half the headings must be jtop's, or one its own."""
    if len(line) > _LONGEST or not _HAS_READING.search(line):
        return None
    with suppress(csv.Error):
        splits = (next(csv.reader([line], delimiter=each, skipinitialspace=True)) for each in _DELIMITERS)
        headers = map(Header, (_in_jtops_case(tuple(map(str.strip, names))) for names in splits), _DELIMITERS)
        header = max(headers, key=lambda header: len(header.known))
        known, named = header.known, list(filter(None, header.names))
        if any(map(_IS_READING.fullmatch, known)) and (2 * len(known) >= len(named) or _JTOPS_OWN & {*known}):
            return header
    return None


def _in_jtops_case(names: tuple[str, ...]) -> tuple[str, ...]:
    """Undoes a change of case in the whole header, unless it could be anyone's, as `time,gpu,cpu1` could."""
    spelled = tuple(map(_as_jtop_spells, names))
    cases = (str.lower, str.upper, str.title, str.capitalize)
    is_recased = any(names == tuple(map(case, names)) for case in cases)
    return spelled if is_recased and _JTOPS_OWN.intersection(spelled) - {"CPU1"} else names


def _as_jtop_spells(name: str) -> str:
    kind, _, part = name.partition(" ")
    guesses = _SPELLINGS.get(name.lower(), ""), name.upper(), f"{kind.title()} {part.upper()}"
    return next(filter(_HEADING.fullmatch, guesses), name)


def has_header(lines: bytes) -> bool:
    first = lines[: 4 * _LONGEST].decode(errors="replace").splitlines()[:_MOST_LINES_ABOVE]
    return any(map(header_of, first))
