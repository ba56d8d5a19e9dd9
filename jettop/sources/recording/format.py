"""The lines of a recording: a title, statements that say what holds, and rows of what moves.

Every line but the title ends in a CRC-32 that carries on from the statement before it. So a cut or damaged
line is never read, and neither is a row whose statement is lost.
"""

import re
from typing import Annotated
from zlib import crc32

from msgspec import UNSET, Meta, Struct, UnsetType

from jettop.model import facts as fact
from jettop.model.sample import Break
from jettop.model.work import FIGURES, Workload

VERSION = 1
TITLE = re.compile(rb"jettop recording (\d{1,9})( rotating)?\s*$", re.MULTILINE)
FULL, CHANGE = b"=", b"+"  # a statement that stands alone, and one that amends the one before
CLEAN, ROTATED = "clean", "rotated"
SEAL_BYTES = 9
WORK = "work."

LARGEST_READING = 1e38  # columns are 32-bit floats
LONGEST_S = 1e11  # dates end at the year 9999
Seconds = Annotated[float, Meta(ge=-LONGEST_S / 10, le=LONGEST_S)]
Reading = Annotated[float, Meta(ge=-LARGEST_READING, le=LARGEST_READING)]


class Statement(Struct, omit_defaults=True):
    """A line that says what holds for the rows after it."""

    facts: dict[str, str | None] = {}  # None withdraws one
    fixed: dict[str, Reading] = {}
    vary: list[str] = []  # added to the columns of the rows
    epoch: Seconds | UnsetType | None = UNSET  # a row's timestamp less its time; None where it has none
    after: Break | None = None  # what comes before the next row
    previous: Seconds | None = None  # in a full statement, the time of the row before; None in a new run
    work: list[Workload] | None = None  # whose counts the readings `work.0.…`, `work.1.…` and so on are
    writer: str | None = None  # in a full statement, the recorder, which thereby promises an `end`
    end: str | None = None  # CLEAN or ROTATED, in a full statement that no row follows


def work_names(place: int) -> list[str]:
    """The readings that hold the work of one of a statement's workloads."""
    return [f"{WORK}{place}.{figure}" for figure in FIGURES]


def check(statement: Statement) -> None:
    """Raises ValueError for a name that cannot be shown, or a fact that should be a number and is none."""
    if not "".join([*statement.fixed, *statement.vary]).isprintable():
        raise ValueError("a name has a control character")
    for name, text in statement.facts.items():
        if text is None:
            continue
        if name == fact.UTC_OFFSET_S and abs(int(text)) >= 86400:
            raise ValueError(name)
        if name in (fact.ASSUMED_PERIOD_S, fact.WORKLOAD_WEIGHT_BITS) or name.startswith(
            fact.throttle_point("")
        ):
            float(text)


def title(rotating: bool) -> bytes:
    return b"jettop recording %d%s\n" % (VERSION, b" rotating" if rotating else b"")


def seal(body: bytes, seed: int) -> tuple[bytes, int]:
    """The whole line, and its checksum."""
    checksum = crc32(body, seed)
    return b"%s %08x\n" % (body, checksum), checksum
