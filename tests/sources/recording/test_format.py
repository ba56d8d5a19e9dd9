import gzip
import tempfile
import zlib
from itertools import islice
from math import inf, nan
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jettop
from jettop.api.demo import simulate
from jettop.model.errors import JettopError
from jettop.model.sample import Sample
from jettop.sources.recording.reader import is_recording
from tests.sources.recording.helpers import parse, plain, record

# Stored files must open in every later release: never write this one again.
VERSION_1 = Path(__file__).with_name("version-1.jettop")

NAMES = ["gpu.load_pct", "temp.gpu_c", "engine.vic.on", "from.a,later release"]


def encoded(samples):
    with tempfile.TemporaryDirectory() as folder:
        return record(Path(folder, "run.jettop"), samples).read_bytes()


def by_the_book(*bodies):
    """A recording sealed as docs/reference/logs.md says, with none of jettop's code."""
    text, seed = b"jettop recording 1\n", 0
    for body in bodies:
        checksum = zlib.crc32(body, 0 if body[:1] == b"=" else seed)
        seed = checksum if body[:1] in b"=+" else seed
        text += body + b" %08x\n" % checksum
    return text


@st.composite
def runs(draw):
    samples, time_s = [], 0.0
    for row in range(draw(st.integers(1, 12))):
        readings = draw(st.dictionaries(st.sampled_from(NAMES), st.sampled_from([0.0, 1.0, -2.5, 1300.5])))
        words = st.text(st.characters(categories=["L", "N", "P", "S"]), max_size=5)
        facts = draw(st.dictionaries(st.sampled_from(["power.mode", "workload.name"]), words))
        epoch = draw(st.sampled_from([None, 0.0, 1.75e9]))
        after = draw(st.sampled_from([None, "gap", "clock_jump", "new_run"])) if row else None
        samples.append(Sample(time_s, readings, None if epoch is None else epoch + time_s, facts, after))
        time_s += draw(st.sampled_from([0.0, 0.125, 1.0, 86400.0]))
    return samples


@given(runs(), st.integers(1, 30))
def test_what_is_written_is_read_back(samples, lines_at_a_time):
    timeline = parse(encoded(samples), lines_at_a_time)
    assert (plain(timeline), timeline.skipped_lines) == (plain(samples), 0)


def test_a_long_run_is_read_back_to_the_resolution_of_its_sensors():
    samples = list(islice(simulate(interval_s=0.25), 700))
    timeline = parse(encoded(samples), 97)
    assert (len(timeline), timeline.breaks, timeline.skipped_lines) == (700, {}, 0)
    for written, read in islice(zip(samples, timeline, strict=True), 0, None, 7):
        assert (read.time_s, read.timestamp, read.facts) == (written.time_s, written.timestamp, written.facts)
        stored = {
            name: value for name, value in written.items() if not name.startswith(("flops", "workload"))
        }
        assert dict(read) == pytest.approx(stored, rel=1e-6)
        assert [work[1:5] for work in read.work] == [pytest.approx(work[1:5]) for work in written.work]


def test_version_1_opens_whole():
    timeline = parse(VERSION_1.read_bytes())
    assert timeline.skipped_lines == 0
    assert list(timeline.time_s) == [0, 1, 2, 3, 13, 14, 15.25]
    assert [row.timestamp for row in timeline] == [*(1750000000.5 + s for s in (0, 1, 2, 3, 13, 3614)), None]
    assert timeline.breaks == {4: "gap", 5: "clock_jump"}
    assert {name: [row.get(name) for row in timeline] for name in timeline.columns} == {
        "gpu.clock_mhz": [612] * 5 + [918] * 2,
        "ram.total_mib": [7620] * 7,
        "gpu.load_pct": [0, 36.5, 99, 98, 1, 2, 3],
        "rail.vdd_in_w": [5, 7, 11, None, 5.125, None, None],
        "temp.gpu_c": [None] * 4 + [-12.5, None, None],
        "workload.ops_per_s": [None, None, 4.25e12, 4.5e12, None, None, None],
    }
    measured = [row.get("flops.measured") for row in jettop.read(VERSION_1)]
    assert measured == [None, None, 4.25e12, 4.5e12, None, None, None]
    assert [row.facts["power.mode"] for row in timeline] == ["15W"] * 5 + ["25W"] * 2
    assert [row.facts.get("workload.name") for row in timeline] == [None] * 2 + ["résumé net"] * 2 + [
        None
    ] * 3


def test_derived_figures_are_computed_on_load_also_from_a_compressed_file(tmp_path):
    path = tmp_path / "run.jettop.gz"
    path.write_bytes(gzip.compress(VERSION_1.read_bytes()))
    row = jettop.read(path).timeline.sample(2)
    assert row["power.total_w"] == 11
    assert row["flops.clock"] == pytest.approx(32 * 512 * 2 * 612e6)


def test_derived_and_impossible_readings_are_left_out():
    readings = {"gpu.load_pct": 100 / 3, "flops.busy": 1e12, "temp.gpu_c": nan, "fan.0.rpm": inf}
    assert dict(parse(encoded([Sample(0, readings)])).sample(0)) == {"gpu.load_pct": 33.3}


def test_text_cannot_break_a_line():
    facts = {"workload.name": "a\nb\x1b[2J\udcff"}
    assert parse(encoded([Sample(0, {}, facts=facts)])).facts_at(0) == {"workload.name": "a?b?[2J?"}


def test_a_recording_begun_late_starts_at_zero():
    timeline = parse(encoded([Sample(500.1, {}, 1000.0, after="gap"), Sample(500.4, {}, 1000.3)]))
    assert (list(timeline.time_s), timeline.breaks) == ([0, 0.3], {})
    assert list(timeline.timestamp) == pytest.approx([1000.0, 1000.3])


@pytest.mark.parametrize("padding", [b"", b"\0\0\0"])
def test_a_cut_at_any_byte_loses_only_what_follows(padding):
    data = VERSION_1.read_bytes()
    whole = plain(parse(data))
    for size in range(len(data)):
        complete = sum(line[:1].isdigit() for line in data[:size].split(b"\n")[:-1])
        read = plain(parse(data[:size] + padding))
        assert read == whole[: len(read)]
        assert len(read) >= complete


@given(st.integers(20, VERSION_1.stat().st_size - 2), st.integers(0, 60), st.binary(max_size=4))
def test_damage_never_gives_a_wrong_number(start, length, junk):
    data = VERSION_1.read_bytes()
    whole = [(row.timestamp, dict(row), row.facts) for row in parse(data)]
    for row in parse(data[:start] + junk + data[start + length :]):
        assert (row.timestamp, dict(row), row.facts) in whole


def test_a_damaged_row_costs_itself_and_a_damaged_statement_its_stretch():
    data = encoded(Sample(row, {"fan.0.rpm": 1000 + row}) for row in range(400))
    timeline = parse(data.replace(b"50,1050", b"50,1950"))
    assert (len(timeline), timeline.skipped_lines, timeline.breaks) == (399, 1, {50: "gap"})
    timeline = parse(data.replace(b'+{"vary":["fan.0', b'+{"vary":["fan.1'))
    assert list(timeline.columns["fan.0.rpm"]) == [1000, *range(1300, 1400)]
    assert (timeline.skipped_lines, timeline.breaks) == (300, {1: "gap"})


def test_joined_recordings_are_separate_runs():
    data = encoded(Sample(row * 2, {"fan.0.rpm": row}) for row in range(4))
    timeline = parse(data[: data.rindex(b"=") - 5] + data)
    assert list(timeline.time_s) == [0, 2, 4, 6, 8, 10, 12]
    assert (timeline.breaks, timeline.skipped_lines) == ({3: "new_run"}, 1)


def test_windows_line_ends_and_a_lost_title_do_no_harm():
    data = VERSION_1.read_bytes()
    mangled = data.split(b"\n", 1)[1].replace(b"\n", b"\r\n")
    assert is_recording(mangled)
    assert plain(parse(mangled)) == plain(parse(data))
    assert not is_recording(b"RAM 10/20MB (lfb 1x4MB) CPU [1%@102]\n")


def test_a_later_format_is_refused_by_name(tmp_path):
    path = tmp_path / "future.jettop"
    path.write_text("jettop recording 2\nanything\n")
    with pytest.raises(JettopError, match=r"format 2.*upgrade jettop"):
        jettop.read(path)


def test_another_program_can_write_one():
    data = by_the_book(
        b'={"fixed":{"a":1},"vary":["b"],"added later":0}', b"0,5", b'+{"vary":["a"]}', b"1,nan,2"
    )
    assert [dict(row) for row in parse(data)] == [{"a": 1, "b": 5}, {"a": 2}]


@pytest.mark.parametrize(
    "body",
    [
        b"1,2,3",
        b"1,x",
        b"1,1e99",
        b'+{"vary":["rail.\\u001b[2J_w"]}',
        b"1e30,1",
        b'+{"epoch":1e300}',
        b'+{"after":"lunch"}',
        b'+{"facts":{"time.utc_offset_s":"noon"}}',
        b'+{"facts":{"a":"\xff"}}',
        b'+{"x":' + b"[" * 100_000,
    ],
    ids=lambda body: repr(body[:30]),
)
def test_nonsense_with_a_good_checksum_is_skipped(body):
    timeline = parse(by_the_book(b'={"vary":["a"]}', body))
    assert (len(timeline), timeline.skipped_lines) == (0, 1)


def test_endless_new_names_are_refused():
    with pytest.raises(JettopError, match="more than 512"):
        parse(by_the_book(*(b'={"fixed":{"name%d":1}}' % number for number in range(600))))


def test_the_example_in_the_docs_opens():
    page = (Path(__file__).parents[3] / "docs/reference/logs.md").read_bytes()
    timeline = parse(page[page.index(b"jettop recording 1\n") :].split(b"```")[0])
    assert [row.get("gpu.load_pct") for row in timeline] == [0, 36.5, 99, None]
    assert (timeline.breaks, timeline.skipped_lines) == ({2: "gap"}, 0)


def test_real_logs_shrink_when_they_are_recorded(shared):
    logs = [path for path in (shared / "logs").glob("*.log") if 25_000 < path.stat().st_size < 200_000]
    assert len(logs) > 10
    for path in logs:
        timeline = jettop.read(path).timeline
        assert len(encoded(timeline)) < path.stat().st_size, path.name
