"""Generated lines, damage and cuts, through both ways of running a plan."""

from itertools import accumulate, pairwise

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from jettop.model import facts as fact
from jettop.model.timeline import Timeline
from jettop.sources.tegrastats.bulk import parse_all
from jettop.sources.tegrastats.grammar import clean, parse_each, parse_line
from jettop.sources.tegrastats.reader import TegrastatsReader
from tests.sources.tegrastats.lines import HEAD, contents, orin, run_of

PERCENT, MHZ, MIB = st.integers(0, 100), st.integers(1, 4266), st.integers(1, 131072)
ZONES = ["cpu", "GPU", "soc0", "soc1", "soc012", "Tboard", "iwlwifi_1"]
RAILS = ["VDD_IN", "CPU", "SYS5V", "POM_5V_IN", "VDDQ_VDD2_1V8AO"]


@st.composite
def samples(draw):
    """A line, and the readings that it was written from."""
    used, total = draw(MIB), draw(MIB)
    readings, cores, tokens = {"ram.used_mib": used, "ram.total_mib": total}, [], []
    for core, state in enumerate(
        draw(st.lists(st.none() | st.tuples(PERCENT, MHZ), min_size=1, max_size=14))
    ):
        cores.append("{}%@{}".format(*state) if state else "off")
        readings[f"cpu.{core}.on"] = int(bool(state))
        if state:
            readings[f"cpu.{core}.load_pct"], readings[f"cpu.{core}.clock_mhz"] = state
    load, clocks = draw(PERCENT), draw(st.lists(MHZ, max_size=3))
    tokens.append(f"GR3D_FREQ {load}%" + (f"@[{','.join(map(str, clocks))}]" if clocks else ""))
    readings |= {"gpu.load_pct": load} | ({"gpu.clock_mhz": max(clocks)} if clocks else {})
    readings |= {f"gpu.{cluster}.clock_mhz": mhz for cluster, mhz in enumerate(clocks) if len(clocks) > 1}
    for engine, clock in draw(
        st.dictionaries(st.sampled_from(["VIC", "NVDLA0", "NVDLA1"]), st.none() | MHZ)
    ).items():
        tokens.append(f"{engine} {clock or 'off'}")
        readings[f"engine.{engine.lower()}.on"] = int(bool(clock))
        readings |= {f"engine.{engine.lower()}.clock_mhz": clock} if clock else {}
    for zone, millidegrees in draw(
        st.dictionaries(st.sampled_from(ZONES), st.integers(-40_000, 125_000))
    ).items():
        tokens.append(f"{zone}@{millidegrees / 1000:g}C" + draw(st.sampled_from(["", "/99.5C"])))
        readings[f"temp.{zone.lower()}_c"] = millidegrees / 1000
    for rail, milliwatts in draw(st.dictionaries(st.sampled_from(RAILS), st.integers(-500, 130_000))).items():
        tokens.append(f"{rail} {milliwatts}" + draw(st.sampled_from(["/71", "mW/71mW", "mW/71mW/9mW"])))
        readings[f"rail.{rail.lower()}_w"] = milliwatts / 1000
    prefix = draw(st.sampled_from(["", "03-09-2025 14:00:07 ", "1741528800.1234567::", "web-1  | "]))
    line = f"{prefix}RAM {used}/{total}MB CPU [{','.join(cores)}] {' '.join(draw(st.permutations(tokens)))}"
    return line.encode(), readings


@st.composite
def damaged(draw):
    line = bytearray(draw(samples())[0])
    noise = st.binary(max_size=4) | st.text("0123456789.-/@%[], C\n", max_size=12).map(str.encode)
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(line)))
        line[at : at + draw(st.integers(0, 5))] = draw(noise)
    return bytes(line)


def whole(batch):
    clues = (
        batch.stamps,
        batch.prefixes,
        batch.zones,
        batch.dates,
        batch.dialects,
        batch.average_mw,
        batch.at_average,
    )
    return contents(batch.readings), batch.readings.skipped_lines, repr(clues)


def read_in_pieces(*pieces):
    reader, timeline = TegrastatsReader(), Timeline()
    for piece in pieces:
        timeline.extend(reader.read(piece))
    timeline.extend(reader.flush())
    return timeline


@given(samples())
def test_any_line_round_trips(sample):
    line, readings = sample
    assert parse_line(line) == readings


@given(st.lists(damaged(), min_size=1, max_size=5))
@example([f"{HEAD} a@1.2.3C b@.C c@.5C d@5.C e@{'9' * 400}C f@1234567.8C g@12345678C h@.1234567C".encode()])
@example([f"{HEAD} soc0@1C\n{HEAD} soc1@2C\n{HEAD} soc00@3C\n{HEAD} soc0@4C VIC off VIC 0%@5".encode()])
@example([f"{'9' * 400}-1-1 1:1:1 {HEAD}\n2025-01-01T00:00:00+{'9' * 400} {HEAD}".encode()])
def test_streaming_and_bulk_reading_agree_and_never_raise(lines):
    text = clean(b"\n".join(lines * 2) + b"\n")
    assert whole(parse_all(text)) == whole(parse_each(text))
    timeline = read_in_pieces(text)
    assert len(timeline) == len(parse_each(text)) or fact.time_note("repeats") in timeline.facts_at(0)


@pytest.mark.parametrize("kinds", [64, 1100])
def test_they_agree_where_every_line_is_of_another_kind_than_the_last(kinds):
    def line(row):
        engines = (
            f"NV{name} {'off' if row % kinds >> bit & 1 else row + 1}"
            for bit, name in enumerate("ABCDEFGHIJK")
        )
        return f"{HEAD} {' '.join(engines)} soc{row % 2}@4{row}.5C{' VDD_IN 9mW/8mW' * (row % 4 > 0)}\n"

    text = "".join(map(line, range(1200))).encode()
    assert whole(parse_all(text)) == whole(parse_each(text))


def test_they_agree_on_every_real_log(shared):
    for path in sorted((shared / "logs").glob("*.log")):
        text = clean(b"\n".join(path.read_bytes().split(b"\n")[:150]) + b"\n")
        assert whole(parse_all(text)) == whole(parse_each(text)), path.name


@pytest.mark.parametrize("ending", [b"", b"\0\0\0", b"\0" + orin(2).encode(), orin(2).encode()])
@pytest.mark.parametrize(
    "line", [orin(1), f"{HEAD} EMC 41%@1600 APE 150 GR3D 36%@1300\n", f"{HEAD} GPU 3100/2900\n"]
)
def test_no_cut_number_is_ever_a_reading(line, ending):
    line = line.encode()
    truths = [parse_line(line).items(), parse_line(orin().encode()).items()]
    for cut in range(len(line)):
        for sample in read_in_pieces(line + line[:cut] + ending):
            assert any(sample.readings.items() <= truth for truth in truths), line[:cut]


@settings(max_examples=12)
@given(st.lists(st.integers(0, 5100), max_size=6))
def test_times_do_not_depend_on_where_the_text_is_cut(many_runs, cuts):
    lines, expected = many_runs
    pieces = [b"".join(lines[start:stop]) for start, stop in pairwise([0, *sorted(cuts), len(lines)])]
    timeline = read_in_pieces(*pieces)
    assert timeline.time_s == expected.time_s
    assert (timeline.breaks, timeline.fact_changes) == (expected.breaks, expected.fact_changes)


@pytest.fixture(scope="module")
def many_runs():
    text = run_of(700, 1.007) + run_of(3600, 0.109, 900) + orin() * 300 + run_of(500, 10.02, -5000)
    timeline = read_in_pieces(text.encode())
    assert timeline.breaks == {700: "gap", 4300: "new_run", 4600: "new_run"}
    return text.encode().splitlines(keepends=True), timeline


@given(st.lists(st.sampled_from([0, 0, 0, 1, 1, 1, 2, 3, 9, -1, -3600, 1e8, None]), min_size=1, max_size=40))
def test_time_always_advances_whatever_the_stamps_do(steps):
    seconds = accumulate(step or 0 for step in steps)
    lines = [
        orin(None if step is None else second % 2e9) for step, second in zip(steps, seconds, strict=True)
    ]
    times = read_in_pieces("".join(lines).encode()).time_s
    assert times[0] == 0
    assert all(earlier < later for earlier, later in pairwise(times))
