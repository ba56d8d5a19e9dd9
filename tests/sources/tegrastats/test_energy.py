"""Logs as people wrap, pipe and join them, made with a known energy and read in every way."""

import random
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from itertools import pairwise

import pytest

from jettop.analysis.energy import EnergyMeter
from jettop.model import facts as fact
from jettop.model.timeline import Timeline
from jettop.sources.tegrastats import reader as reader_module
from jettop.sources.tegrastats.reader import TegrastatsReader

WATTS = 8
SEEDS = range(3)
NOON = datetime(2025, 5, 14, 12, tzinfo=timezone.utc).timestamp()


@dataclass
class Story:
    """A log's lines, the seconds that they cover, and the notes that are due."""

    lines: list[str]
    covered_s: float
    period_s: float = 1
    notes: tuple[str, ...] = ()
    breaks: int = 0


def at(timestamp, zone_s=0):
    return datetime.fromtimestamp(0, timezone(timedelta(seconds=zone_s))) + timedelta(seconds=timestamp)


def logger(rng, stamps):
    """The lines of one run of tegrastats, with these stamps of its own or None."""
    lines, average = [], rng.randrange(900, 1500)
    for row, stamp in enumerate(stamps):
        now = average + (rng.randrange(1, 200) if row else 0)
        average += rng.choice((-2, -1, 1, 2)) if row else 0
        own = "" if stamp is None else f"{at(stamp // 1):%m-%d-%Y %H:%M:%S} "
        lines.append(
            f"{own}RAM {rng.randrange(900, 999)}/7620MB (lfb 4x4MB) CPU [9%@729] "
            f"VDD_IN {WATTS}000mW/{WATTS}000mW VDD_SOC {now}mW/{average}mW\n"
        )
    return lines


def moments(rng, periods=(0.109, 0.5, 1.007, 2.01, 10.01), start=None, rows=None):
    period_s = rng.choice(periods)
    start = NOON + rng.uniform(-20, 20) * 86400 if start is None else start
    return [start + period_s * row for row in range(rows or rng.choice((60, 150, 700)))], period_s


def prefixed(prefixes, lines):
    return [f"{prefix}{line}" for prefix, line in zip(prefixes, lines, strict=True)]


PREFIXES = [
    lambda t: f"{t:.6f}::",
    lambda t: f"{t // 1:.0f} ",
    lambda t: f"[{t * 1e3:.0f}] ",
    lambda t: f"{t * 1e9:.0f},idle,",
    lambda t: f"web-1  | {at(t):%Y-%m-%dT%H:%M:%S.%f}000Z ",
    lambda t: f"{at(t, -25200):%Y-%m-%dT%H:%M:%S%z} robot tegrastats[812]: ",
    lambda t: f"[{at(t, 3600):%Y-%m-%d %H:%M:%S}] ",
    lambda t: f"{at(t):%b %d %H:%M:%S} robot sh[812]: ",
    lambda t: f"{at(t):%H:%M:%S} ",
    lambda t: f"{at(t):%I:%M:%S %p} ",
    lambda t: f"[{t % 1e7:12.6f}] robot sh[812]: ",
]
DATES = [
    lambda t: f"{at(t):%a %b %e %H:%M:%S UTC %Y}\n",
    lambda t: f"{at(t, 7200):%a %d %b %Y %I:%M:%S %p} CEST\n",
    lambda t: f"{at(t, 19800):%a, %d %b %Y %H:%M:%S %z}\n",
    lambda t: f"# Start: {at(t, 3600).isoformat(timespec='seconds')}\n",
    lambda t: f"=== {at(t):%Y-%m-%d %H:%M:%S} ===\n",
    lambda t: f"{at(t):%Y}年 {at(t):%m}月 {at(t):%d}日 星期四 {at(t):%H:%M:%S} CST\n",
    lambda t: f"{t // 1:.0f}\n",
]


def a_prefix_alone(rng):
    times, period_s = moments(rng, start=datetime(2025, 12, 31, 23, 59, 55, tzinfo=timezone.utc).timestamp())
    lines = prefixed(map(rng.choice(PREFIXES), times), logger(rng, [None] * len(times)))
    return Story(lines, times[-1] - times[0], period_s)


def two_clocks_in_two_zones(rng):
    (times, period_s), zone_s = moments(rng), rng.choice((-28800, 0, 3600, 20700))
    prefixes = map(rng.choice(PREFIXES), [t + rng.uniform(0, 0.02) for t in times])
    return Story(prefixed(prefixes, logger(rng, [t + zone_s for t in times])), times[-1] - times[0], period_s)


def a_counter_that_looks_like_a_date(rng):
    times, period_s = moments(rng)
    per_second, first = rng.choice([(1e9, 1e12), (1e9, 1e15), (1e6, 1e9), (1e6, 1e12), (1e3, 1e9)])
    first *= rng.uniform(1, 3)
    prefixes = (f'{first + (t - times[0]) * per_second:.0f},busy,"' for t in times)
    return Story(prefixed(prefixes, logger(rng, times)), times[-1] - times[0], period_s, ("clocks",))


def a_buffered_prefix(rng):
    (times, period_s), size = moments(rng, (0.25, 1.007, 10.01)), rng.randrange(12, 30)
    late = (
        times[min(len(times) - 1, (row // size + 1) * size)] + row % size * 1e-4 for row in range(len(times))
    )
    lines = prefixed(map(rng.choice(PREFIXES[:-1]), late), logger(rng, times))
    return Story(lines, times[-1] - times[0], period_s, ("clocks",))


def a_board_that_boots_in_1970(rng):
    times, period_s = moments(rng)
    set_at = rng.randrange(25, len(times) - 20)
    lines = logger(rng, [t if row >= set_at else 40 + t - times[0] for row, t in enumerate(times)])
    return Story(lines, times[-1] - times[0] - period_s, period_s, breaks=1)


def reboots_without_a_battery(rng):
    runs = [moments(rng, [1.007], 30 + boot)[0] for boot in range(3)]
    lines = [line for times in runs for line in logger(rng, times)]
    return Story(lines, sum(times[-1] - times[0] for times in runs), notes=("set_back",), breaks=2)


def summer_time(rng):
    change = datetime(2025, 10, 26, 3, tzinfo=timezone.utc).timestamp()
    (times, period_s), shift_s = moments(rng, [10.01], change - 4000, 500), rng.choice((-3600, 3600))
    lines = logger(rng, [t + shift_s * (t >= change) for t in times])
    if rng.random() < 0.5:
        return Story(lines, times[-1] - times[0] - period_s, period_s, breaks=1)
    return Story(prefixed((f"{t - 7200:.3f} " for t in times), lines), times[-1] - times[0], period_s)


def a_clock_set_back(rng):
    times, period_s = moments(rng, (1.007, 2.01), rows=200)
    lines = logger(rng, [t - 30 * (row > 90) for row, t in enumerate(times)])
    lines = [line.replace("VDD_SOC", f"VDD_X 9mW/{row * 7}mW VDD_SOC") for row, line in enumerate(lines)]
    return Story(lines, times[-1] - times[0] - period_s, period_s, ("set_back",), breaks=1)


def stray_lines(rng):
    (times, period_s), strays, every_s = moments(rng), rng.randrange(1, 4), rng.choice((120, 1200, 86400))
    before = [times[0] - every_s * (strays - row) for row in range(strays)]
    after = [times[-1] + every_s * (row + 1) for row in range(strays)]
    return Story(logger(rng, before + times + after), times[-1] - times[0], period_s, breaks=2 * strays)


def bursts(rng):
    runs = [moments(rng, [0.5], NOON + 300 * run, 9)[0] for run in range(8)]
    return Story(logger(rng, [t for times in runs for t in times]), 8 * 4, 4, breaks=7)


def several_writers(rng, periods=None):
    """Each writes a block when its buffer is full."""
    blocks, size, start = [], rng.randrange(10, 20), NOON + rng.random()
    periods = periods or [rng.choice((0.52, 1.007))] * rng.choice((2, 3))
    length_s = rng.choice((100, 400))
    for period_s in periods:
        times, _ = moments(rng, [period_s], start + rng.random(), int(length_s / period_s) + 1)
        lines = logger(rng, times)
        blocks += [
            (times[row : row + size][-1], lines[row : row + size]) for row in range(0, len(lines), size)
        ]
    return Story([line for _, lines in sorted(blocks) for line in lines], length_s, 3, ("repeats",))


def writers_at_different_intervals(rng):
    return several_writers(rng, rng.choice([(0.25, 1.007), (1.007, 2.01), (0.5, 5.01), (1.007, 5.01)]))


def writers_line_by_line(rng):
    times, period_s = moments(rng, (1.007, 10.01))
    runs = [[t + late_s for t in times] for late_s in (0, rng.uniform(0, period_s))]
    merged = sorted(pair for run in runs for pair in zip(run, logger(rng, run), strict=True))
    return Story([line for _, line in merged], runs[1][-1] - times[0], period_s)


def a_file_joined_to_itself(rng):
    story = rng.choice((two_clocks_in_two_zones, a_board_that_boots_in_1970, stray_lines, summer_time))(rng)
    story.lines *= rng.choice((2, 3))
    story.notes = ("repeats",)
    return story


def copies_that_overlap(rng):
    times, period_s = moments(rng, (0.5, 1.007), rows=700)
    lines = logger(rng, times)
    return Story(lines[:600] + lines[rng.randrange(20, 500) :], times[-1] - times[0], period_s, ("repeats",))


def a_date_before_every_line(rng):
    (times, period_s), form = moments(rng, (0.25, 1.007, 5.02, 1200)), rng.choice(DATES)
    pairs = zip(map(form, times), logger(rng, [None] * len(times)), strict=True)
    return Story([line for pair in pairs for line in pair], times[-1] - times[0], min(period_s, 1))


def a_date_now_and_then(rng):
    (times, period_s), form, every = moments(rng, (0.109, 0.5, 1.007), rows=900), rng.choice(DATES), 300
    lines = []
    for row, line in enumerate(logger(rng, [None] * len(times))):
        lines += [form(times[row]), line] if row % every == 0 else [line]
    return Story([*lines, form(times[-1] + period_s)], times[-1] - times[0], period_s)


STORIES = [
    a_prefix_alone,
    two_clocks_in_two_zones,
    a_counter_that_looks_like_a_date,
    a_buffered_prefix,
    a_board_that_boots_in_1970,
    reboots_without_a_battery,
    summer_time,
    a_clock_set_back,
    stray_lines,
    bursts,
    several_writers,
    writers_at_different_intervals,
    writers_line_by_line,
    a_file_joined_to_itself,
    copies_that_overlap,
    a_date_before_every_line,
    a_date_now_and_then,
]


def read(pieces, bulk=False, waited_s=None):
    reader, timeline = TegrastatsReader(), Timeline()
    for piece in pieces:
        timeline.extend(reader.read("".join(piece).encode(), bulk=bulk))
        if waited_s and reader.holds_rows:
            timeline.extend(reader.flush(waited_s))
    timeline.extend(reader.flush())
    return timeline


def covered_s(timeline):
    return EnergyMeter().add_rows(timeline).joules["rail.vdd_in_w"] / WATTS


def notes_of(timeline):
    names = {name for _, facts in timeline.fact_changes for name in facts}
    return {name.removeprefix(fact.time_note("")) for name in names if name.startswith(fact.time_note(""))}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("tell", STORIES)
def test_the_energy_is_right_however_the_text_is_cut(tell, seed, monkeypatch):
    monkeypatch.setattr(reader_module, "_LEAST_BULK_BYTES", 0)
    rng = random.Random(f"{tell.__name__} {seed}")
    story = tell(rng)
    whole = read([story.lines], bulk=True)
    # Stamps of whole seconds leave each end of a stretch in doubt by up to one.
    assert covered_s(whole) == pytest.approx(story.covered_s, abs=1 + story.breaks + story.period_s / 2)
    assert notes_of(whole) == set(story.notes)
    assert tell is writers_line_by_line or len(whole.breaks) == story.breaks
    assert all(earlier <= later for earlier, later in pairwise(whole.time_s))

    cuts = sorted(rng.sample(range(len(story.lines)), 5))
    pieces = [story.lines[start:stop] for start, stop in pairwise([0, *cuts, None])]
    for other in (read(pieces, bulk=True), read([line] for line in story.lines)):
        assert (other.time_s, other.breaks, other.fact_changes) == (
            whole.time_s,
            whole.breaks,
            whole.fact_changes,
        )


# These need the lines that follow, which a live pipe has yet to send.
NEEDS_LOOKAHEAD = (
    stray_lines,
    a_file_joined_to_itself,
    several_writers,
    writers_at_different_intervals,
    writers_line_by_line,
)


@pytest.mark.parametrize("seed", SEEDS[:1])
@pytest.mark.parametrize("tell", [tell for tell in STORIES if tell not in NEEDS_LOOKAHEAD])
def test_the_energy_is_right_from_a_live_pipe(tell, seed):
    story = tell(random.Random(f"{tell.__name__} live {seed}"))
    live = read(([line] for line in story.lines), waited_s=0.5 if tell is bursts else story.period_s)
    assert covered_s(live) == pytest.approx(story.covered_s, abs=2 + story.breaks + story.period_s)
    assert all(earlier <= later for earlier, later in pairwise(live.time_s))
