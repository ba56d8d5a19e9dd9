"""Numbers as a spreadsheet writes them in its own language."""

import re
from collections.abc import Iterable

_NOTHING = {"", "-", "none", "null", "nan", "na", "n/a", "#n/a"}
_HAS_DECIMALS = re.compile(r"-?(?:0([.,])\d+|\d+([.,])(?:\d\d?|\d{4,})|\d{4,}([.,])\d+) ?%?")
_SEPARATORS = {".": ",' \xa0\u202f", ",": ".' \xa0\u202f"}  # of thousands, by the decimal mark
_GROUPED = {
    mark: re.compile(rf"-?[1-9]\d{{0,2}}([{others}])\d{{3}}(?:\1\d{{3}})*(?:[{mark}]\d+)?")
    for mark, others in _SEPARATORS.items()
}


def decimal_mark(cells: Iterable[str], delimiter: str) -> str:
    """`4.000` may be four or four thousand, so the other cells decide, and else the delimiter."""
    marks = ["".join(match.groups("")) for match in map(_HAS_DECIMALS.fullmatch, cells) if match]
    return max(",." if delimiter == ";" else ".,", key=marks.count)


def plain(cell: str, mark: str) -> str:
    """As Python writes it."""
    cell = cell.strip()
    if not cell.replace(mark, "").isdigit() and (grouped := _GROUPED[mark].fullmatch(cell)):
        cell = cell.replace(grouped[1], "")
    return cell.replace(",", ".")


def is_blank(cell: str) -> bool:
    return cell.strip().lower() in _NOTHING
