"""The most that a log may hold. A small archive can unpack to any size, and must be refused in good time.

A month at 1 Hz is 2.7 million samples, and the widest board has some 170 readings.
"""

from jettop.model.timeline import Timeline
from jettop.sources.source import UnreadableLogError, check_columns

MAX_LINE_BYTES = 2**20
MAX_BYTES_BEFORE_A_SAMPLE = 16 * 2**20  # keeps a wrong file cheap to refuse
MAX_TABLES = 10_000  # in one file of jtop's

MOST = {
    "samples": 10_000_000,
    "readings": 600_000_000,  # a missing one takes the same 4 bytes
    "breaks": 1_000_000,
    "records of work": 20_000_000,
    "changes of facts": 3_000_000,
    "bytes of facts": 2_000_000_000,
    "bytes of text": 8_000_000_000,
}
_FACT_BYTES = 32  # what a mapping takes for each entry

# How much text may come with the samples: so much in any log, and so much more for each sample.
SPARE_BYTES, BYTES_PER_SAMPLE = 256 * 2**20, 4096
SPARE_LINES, LINES_PER_SAMPLE = 2_000_000, 10
_SHORT_LINE_BYTES = 200  # longer lines meet the limit on bytes as soon, so they are not worth counting
_GLANCE_BYTES = 2**14

# Odd text can be a thousand times slower to read than a board's, in too many ways to count each.
SPARE_CPU_S, CPU_S_PER_STORED_MB = 30, 30


class Limits:
    """Counts what a log has given, and raises UnreadableLogError once that is too much.

    An `endless` log has no totals to keep to, as its reader drops the oldest rows.
    """

    def __init__(self, *, endless: bool) -> None:
        self._endless = endless
        self._names: set[str] = set()
        self._counts = dict.fromkeys(MOST, 0)
        self._lines = 0
        self._cpu_s = 0.0

    def count_cpu(self, seconds: float, stored_bytes: int) -> None:
        self._cpu_s += seconds
        if not self._endless and self._cpu_s > SPARE_CPU_S + CPU_S_PER_STORED_MB * stored_bytes / 1e6:
            raise UnreadableLogError(
                f"takes over {SPARE_CPU_S} s and {CPU_S_PER_STORED_MB} s for each MB of its size to read; "
                "if it is not damaged, unpack it first"
            )

    def count_text(self, lines: bytes, bytes_read: int) -> None:
        if self._endless:
            return
        glance = lines[:_GLANCE_BYTES]
        if _count_lines(glance) * _SHORT_LINE_BYTES > len(glance):
            self._lines += _count_lines(lines)
        self._counts["bytes of text"] = bytes_read
        samples = self._counts["samples"]
        if self._lines > SPARE_LINES + LINES_PER_SAMPLE * samples:
            raise _mostly_other_text(f"{SPARE_LINES:,} lines")
        if bytes_read > SPARE_BYTES + BYTES_PER_SAMPLE * samples:
            raise _mostly_other_text(f"{SPARE_BYTES >> 20} MiB")

    def count_rows(self, block: Timeline) -> None:
        self._names.update(block.columns)
        check_columns(self._names)
        if self._endless:
            return
        counts = self._counts
        counts["samples"] += len(block)
        counts["readings"] = counts["samples"] * len(self._names)
        counts["breaks"] += len(block.breaks)
        counts["records of work"] += len(block.work)
        counts["changes of facts"] += len(block.fact_changes)
        for _, facts in block.fact_changes:
            counts["bytes of facts"] += _FACT_BYTES * len(facts) + sum(map(len, facts.values()))
        for what, most in MOST.items():
            if counts[what] > most:
                raise UnreadableLogError(f"has over {most:,} {what}, the most that jettop reads; split it")


def _count_lines(lines: bytes) -> int:
    return max((lines.count(end) for end in (b"\n", b"\r", b"\0") if end in lines), default=0)


def _mostly_other_text(amount: str) -> UnreadableLogError:
    return UnreadableLogError(
        f"has over {amount} of text that is not samples; if it is not damaged, pick them out, as with grep"
    )
