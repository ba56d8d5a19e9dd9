"""The lines between samples that name phases, as `--mark-lines` finds them."""

import re
from array import array

from jettop.model.errors import MisuseError
from jettop.model.timeline import Timeline
from jettop.sources.source import UnreadableLogError
from jettop.sources.tegrastats.grammar import UntimedRows

MAX_PHASES = 100_000
LONGEST_NAME = 200

_LONGEST_LINE = 4096
_COUNT = "marks before"  # a column while rows wait for their times, since some are then moved or dropped


class LineMarks:
    """Collects the marks of one log. A name is the first group that matched, or with no groups, the match."""

    def __init__(self, pattern: str | re.Pattern[str]) -> None:
        try:
            self.pattern = re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise MisuseError(f"--mark-lines {pattern!r} is not a regular expression: {error}") from None
        self._names: list[str] = []
        self._rows: list[int] = []
        self._rows_placed = 0

    @property
    def found(self) -> list[tuple[int, str]]:
        """Each name, with the row that follows its line."""
        last = [self._rows_placed] * (len(self._names) - len(self._rows))
        return list(zip(self._rows + last, self._names, strict=True))

    def search(self, parsed: UntimedRows) -> None:
        """Takes rows as they were parsed."""
        counts = array("f")
        for row, line in parsed.other_lines:
            if match := self.pattern.search(line[:_LONGEST_LINE].decode(errors="replace")):
                counts += array("f", [len(self._names)]) * (row - len(counts))
                name = next(filter(None, match.groups() or [match[0]]), "")
                self._names.append(name.strip()[:LONGEST_NAME])
                parsed.readings.skipped_lines -= 1
        if len(self._names) > MAX_PHASES:
            raise UnreadableLogError(f"has over {MAX_PHASES:,} lines that match, the most that jettop reads")
        parsed.readings.columns[_COUNT] = counts + array("f", [len(self._names)]) * (
            len(parsed) - len(counts)
        )

    def place(self, block: Timeline) -> None:
        """Takes the same rows once they have their times."""
        for row, count in enumerate(block.columns.pop(_COUNT, ()), self._rows_placed):
            if count > len(self._rows):
                self._rows += [row] * (int(count) - len(self._rows))
        self._rows_placed += len(block)
