"""When each of llama-bench's tests was timed.

A test is stamped in whole seconds, sleeps for --delay, warms up, is repeated, and at once prints its line.
"""

from collections.abc import Iterator, Sequence
from math import inf

from jettop.workloads.benchmarks.llama_bench.rows import Row
from jettop.workloads.benchmarks.result import Origin, Section

_REPETITIONS = 5  # unless -r
_LATE_S = 0.25  # how long a line may wait to be read
_LONGEST_DELAY_S = 300.0
_REMEDY = "so there is no energy per token. 'jettop run' times each test itself."
_UNSTAMPED = f"Of saved output, only -o json and -o jsonl say when the timed runs were, {_REMEDY}"
_HELD_BACK = "llama-bench's lines did not arrive as its tests ended, so there is no energy per token."
_PREFILLED = f"With -d, untimed work lies between the timed runs, {_REMEDY}"
_LAST_ONLY = "With -d, untimed work lies between the timed runs, so energy and totals are of the last."

_Timing = tuple[Section | None, tuple[str, ...]]  # and notes


def sections(rows: Sequence[Row], origin: Origin) -> list[_Timing]:
    if not origin.arrivals:
        return list(_by_stamps(rows, _UNSTAMPED))
    return _by_arrival(rows, origin) or list(_by_stamps(rows, _HELD_BACK))


def _by_arrival(rows: Sequence[Row], origin: Origin) -> list[_Timing] | None:
    """None if any test cannot have run since the line before, as when a pipe has held lines back."""
    stated = [word for word in origin.option("-r", "--repetitions") if word.isdecimal() and len(word) < 10]
    timings, previous = list[_Timing](), origin.started
    for row in rows:
        repetitions = len(row.samples_ns) or (int(stated[-1]) if stated else _REPETITIONS)
        run_s, end = row.tokens / row.avg_ts if row.avg_ts else 0.0, origin.arrivals[row.line]
        if end - repetitions * run_s < previous - _LATE_S:
            return None
        last_only = row.n_depth > 0 and repetitions > 1
        length_s = run_s if last_only else run_s * repetitions
        section = Section(length_s, end, end, end, in_utc=True, guess=False) if length_s else None
        timings.append((section, (_LAST_ONLY,) * last_only))
        previous = end
    return timings


def _by_stamps(rows: Sequence[Row], unstamped: str) -> Iterator[_Timing]:
    """The output does not state the delay, so a test ends at the latest when the next is stamped."""
    stamps = [row.test_time.timestamp() if row.test_time else inf for row in rows]
    spare_s = _LONGEST_DELAY_S  # the most by which the test before can have been delayed
    for row, stamp, following in zip(rows, stamps, [*stamps[1:], inf], strict=True):
        length_s = sum(row.samples_ns) / 1e9
        if row.n_depth or stamp == inf or not length_s or not row.avg_ts:
            yield None, (_PREFILLED if row.n_depth and length_s else unstamped,)
            continue
        earliest = stamp + length_s
        warm_up_s = (row.n_prompt + bool(row.n_gen)) / row.avg_ts
        if earliest < following + 1 < inf:
            latest = min(following + 1, earliest + warm_up_s + _LONGEST_DELAY_S)
            spare_s = latest - earliest
        else:
            latest = earliest + warm_up_s + 1 + spare_s
        likely = min(earliest + warm_up_s + 0.5, (earliest + latest) / 2)
        yield Section(length_s, earliest, likely, latest, in_utc=True, guess=False), ()
