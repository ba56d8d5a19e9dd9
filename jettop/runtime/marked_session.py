"""A replay whose phases come from `--marks` or `--mark-lines`."""

from pathlib import Path

from jettop.analysis.phases.marks import state
from jettop.runtime.logs import marks_of
from jettop.runtime.marks_file import marks_table
from jettop.runtime.session import Session
from jettop.sources.logs import LogSource
from jettop.sources.opening import SourceOptions


class MarkedSession(Session):
    """It loads the whole log before it starts, since marks are placed by all of its stamps."""

    def __init__(self, log: LogSource, options: SourceOptions, marks: Path | None) -> None:
        super().__init__(log, options.overrides)
        self._log, self._table = log, marks_table(marks, options.mark_lines)

    async def start(self) -> None:
        await super().start()
        await self._load_the_rest()
        if marks := marks_of(self.timeline, self._log.line_marks, self._table, self._log.name):
            state(self.timeline, marks)
            self._start_over()
            self._log.mark_notes = marks.notes
