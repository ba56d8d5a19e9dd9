"""jtop's CSV, from each release and after a spreadsheet."""

import gzip
import json
import random
from datetime import datetime, timedelta

import pytest

from jettop import read
from jettop.model.errors import JettopError
from jettop.model.timeline import Timeline
from jettop.sources.logs.jtop.reader import JtopReader
from tests.sources.tegrastats.lines import run_of, write

START = datetime(2025, 4, 16, 23, 0, 0)
HEADER = "time,uptime,CPU1,CPU2,RAM,SWAP,EMC,GPU,NVENC,Fan pwmfan0,Temp cv0,Temp gpu,Power TOT,nvp model\n"


def row(second, uptime=None, mode="25W"):
    up = timedelta(days=2, seconds=second) if uptime is None else timedelta(seconds=uptime)
    time = START + timedelta(seconds=second)
    return f'{time},"{up}",18,OFF,0.25,0.0,0,80.5,115200,26.5,-256,46.125,10000,{mode}\n'


def rows(*seconds):
    return "".join(map(row, seconds))


TABLE = HEADER + rows(0, 1, 2)
READINGS = {
    "cpu.0.load_pct": 18,
    "cpu.0.on": 1,
    "cpu.1.on": 0,
    "cpu.load_pct": 18,
    "cpu.busiest_pct": 18,
    "ram.used_pct": 25,
    "swap.used_pct": 0,
    "gpu.load_pct": 80.5,
    "engine.nvenc.clock_mhz": 115.2,
    "engine.nvenc.on": 1,
    "fan.0.duty_pct": 26.5,
    "temp.gpu_c": 46.125,
    "heat.hottest_c": 46.125,
    "rail.jtop_total_w": 10,
    "power.total_w": 10,
}
GERMAN = TABLE.replace(",", ";").replace("days;", "days,").replace(".", ",").replace("10000", "10.000")
SAVED = {
    "as written": TABLE,
    "gzip": gzip.compress(TABLE.encode()),
    "bom and crlf": "\ufeff" + TABLE.replace("\n", "\r\n"),
    "utf-16 and tabs": TABLE.replace(",", "\t").replace("days\t", "days,").encode("utf-16"),
    "german": "sep=;\n" + GERMAN.replace("2025-04-16", "16.04.2025"),
    "thousands": TABLE.replace("10000", '"10,000"'),
    "three decimals": TABLE.replace("10000", "10000.000").replace(",18,", ",18.000,"),
    "percent": TABLE.replace("0.25", "25%"),
    "title and empty rows": "Soak test,,\n,,\n" + TABLE.replace("\n", "\n,,,\n"),
    "pandas": "," + HEADER + "".join(f"{n},{row(n)}" for n in range(3)),
    "empty columns": TABLE.replace("\n", ",,\n"),
    "averages": TABLE + "Mean," + row(3).partition(",")[2],
    "american": TABLE.replace("2025-04-16 23", "4/16/25 11").replace(',"2 days', ' PM,"2 days'),
    "british": TABLE.replace("2025-04-16", "16/04/2025"),
    "lower case": HEADER.lower() + rows(0, 1, 2),
    "upper case": HEADER.upper() + rows(0, 1, 2),
    "title case": HEADER.title() + rows(0, 1, 2),
    "no final newline": TABLE.rstrip(),
    "cut in its quotes": HEADER + row(0) + row(1)[:25] + "\n" + rows(1, 2),
    "power cut": TABLE + row(3)[:60] + "\0" * 99,
    "a header for every row": "".join(HEADER + row(n) for n in range(3)),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, how):
    log = read(write(tmp_path, SAVED[how]))
    assert [(sample.time_s, dict(sample)) for sample in log] == [(n, READINGS) for n in range(3)]
    assert (log.timeline.sample(0).when, log.setup.mode_name) == (START, "25W")
    assert not log.notes
    assert not log.timeline.breaks


@pytest.mark.parametrize(
    ("table", "readings"),
    [
        ("RAM,EMC,IRAM,SWAP\n2097152,2097152,2097152,338", {"ram.used_mib": 2048, "swap.used_mib": 338}),
        ("GPU,APE,fan,power cur\n5,150,0.0,0", {"gpu.load_pct": 5, "engine.ape.clock_mhz": 150,
                                                "engine.ape.on": 1, "fan.0.duty_pct": 0}),
        ("GPU1,EMC\n5,12", {"gpu.load_pct": 5, "emc.load_pct": 12}),
        ("GPU\n7", {"gpu.load_pct": 7}),
        ("Power tj,Power TOT\n900,5000", {"rail.jtop_total_w": 5, "power.total_w": 5}),
    ],
)  # fmt: skip
def test_each_release_has_its_own_meanings(tmp_path, table, readings):
    assert [dict(sample) for sample in read(write(tmp_path, table + "\n"))] == [readings]


@pytest.mark.parametrize(
    ("rails", "watts"),
    [
        ({"VDDQ_VDD2_1V8AO": 1, "VDD_CPU_CV": 2, "VDD_GPU_SOC": 8, "VIN_SYS_5V0": 4, "TOT": 15}, 14),
        ({"VDD_CPU_CV": 2, "VDD_GPU_SOC": 8, "VIN_SYS_5V0": 4, "TOT": 15}, 14),
        ({"VDD_GPU": 2, "VDD_CPU_SOC_MSS": 8, "VIN_SYS_5V0": 4, "TOT": 21}, 21),
        ({"VDD_GPU": 2, "VDD_CPU_SOC_MSS": 8, "VIN_SYS_5V0": 4, "VIN": 21, "TOT": 35}, 21),
    ],
)
def test_total_power_counts_no_rail_twice(tmp_path, rails, watts):
    text = ",".join(f"Power {rail}" for rail in rails) + "\n" + ",".join(f"{w}000" for w in rails.values())
    [sample] = read(write(tmp_path, text + "\n"))
    assert (sample["power.total_w"], sample.get("power.partial", 0)) == (watts, 0)


def test_pauses_restarts_and_steps_of_the_clock(tmp_path):
    text = HEADER + rows(0, 1, 2, 60, 61, 62) + HEADER + rows(100, 101)
    text += row(200, 30) + row(201, 31) + row(3802, 32) + row(3803, 33, "MAXN")
    timeline = read(write(tmp_path, text)).timeline
    assert list(timeline.time_s) == [0, 1, 2, 60, 61, 62, 100, 101, 200, 201, 202, 203]
    assert timeline.breaks == {3: "gap", 6: "new_run", 8: "new_run", 10: "clock_jump"}
    last = timeline.sample(11)
    assert (last.when, last.facts["power.mode"]) == (START + timedelta(seconds=3803), "MAXN")


def table(first, last, later_s=0.0):
    return HEADER + rows(*(second + later_s for second in range(first, last + 1)))


@pytest.mark.parametrize(
    ("text", "samples", "joules", "note"),
    [
        (table(0, 20) * 2, 21, 200, "left out"),
        (table(0, 600) + table(100, 700), 701, 7000, "left out"),
        (table(0, 20) + table(10, 30, later_s=0.5), 32, 305, "left out"),
        (table(0, 20) + table(10, 30, later_s=0.5).replace("0.25", "0.1"), 42, 400, "both passes count"),
        ((HEADER + "".join(row(n + 900 * (n > 9), n) for n in range(21))) * 2, 21, 190, "left out"),
    ],
    ids=["a copy", "copies that overlap", "two loggers", "a reboot", "a copy with a clock jump"],
)
def test_time_that_is_logged_twice_counts_once(tmp_path, text, samples, joules, note):
    summary = read(write(tmp_path, text)).summary()
    assert (summary["samples"], summary["energy_j"]) == (samples, joules)
    assert note in summary["notes"][0]


def test_boots_that_are_timed_by_uptime_all_count(tmp_path):
    boot = "".join(f"0:00:{second},5\n" for second in range(30, 40))
    assert len(read(write(tmp_path, "uptime,GPU\n" + boot * 3))) == 30


@pytest.mark.parametrize(
    ("time", "why"),
    [
        ("4/16/2025 23:00", "has lost its seconds"),
        ("00:01.4", "is not a whole date and time"),
        ("01/02/2025 23:00:01", "may have the day or the month first"),
    ],
)
def test_dates_that_a_spreadsheet_spoiled_are_never_guessed(tmp_path, time, why):
    path = write(tmp_path, f"time,GPU\n{time},5\n{time},6\n")
    with pytest.raises(JettopError, match=f"'{time}' {why}"):
        read(path)
    assert list(read(path, interval=2).timeline.time_s) == [0, 2]
    log = read(write(tmp_path, f"time,uptime,GPU\n{time},0:15:30,5\n{time},0:15:33,6\n"))
    assert [(sample.time_s, sample.when) for sample in log] == [(0, None), (3, None)]
    assert why in log.summary()["notes"][0]


@pytest.mark.parametrize(
    ("table", "note"),
    [
        ("time,GPU,stage\n2025-04-16 23:00:00,5,1", "left out: stage"),
        ("GPU,RAM\n5,2500", "such as '2500' under RAM"),
        ("GPU1,power cur\n5,2500", "total power may be wrong"),
    ],
)
def test_what_is_left_out_or_in_doubt_is_named(tmp_path, table, note):
    log = read(write(tmp_path, table + "\n"))
    assert note in " ".join(log.notes)
    assert "ram.used_mib" not in log.timeline.columns


def test_a_last_cell_that_may_be_cut_is_not_read(tmp_path):
    log = read(write(tmp_path, "GPU,Power TOT\n1,5000\n2,51"))
    assert [sample.get("power.total_w") for sample in log] == [5, None]


def test_other_tables_are_refused_and_a_title_does_not_make_one(tmp_path):
    for header in ("when,GPU,fps,watts", "cpu0,cpu1,gpu,ram"):
        with pytest.raises(JettopError, match="jtop's CSV"):
            read(write(tmp_path, f"{header}\n1,2,3,4\n"))
    assert len(read(write(tmp_path, "GPU\n" + run_of(3)))) == 3


def test_it_does_not_matter_where_the_text_is_cut_and_damage_never_crashes():
    chance = random.Random(5)
    lines = (HEADER + rows(*range(300)) + HEADER + rows(*range(900, 1200))).encode().splitlines(True)

    def parse(lines, step):
        reader, timeline = JtopReader(None), Timeline()
        for start in range(0, len(lines), step):
            timeline.extend(reader.read(b"".join(lines[start : start + step])))
        timeline.extend(reader.flush())
        return timeline

    for step in (1, 7, 300, 999):
        timeline = parse(lines, step)
        assert (list(timeline.time_s), timeline.breaks) == (
            [*range(300), *range(900, 1200)],
            {300: "new_run"},
        )
    for _ in range(100):
        text = bytearray(b"".join(lines[1:20]))
        for _ in range(9):
            text[chance.randrange(len(text))] = chance.choice(b'\0\xff\n",;:.-9e ')
        times = list(parse([lines[0], bytes(text)], 2).time_s)
        assert times == sorted(times)


def test_a_time_with_a_long_tail_of_spaces_costs_only_its_row(tmp_path):
    damaged = [row(3).replace(":03,", f"{end}{' ' * 100_000}x,", 1) for end in (":03", "")]
    log = read(write(tmp_path, TABLE + "".join(damaged)))
    assert (len(log), log.summary()["skipped_lines"]) == (3, 2)


def test_a_piped_table_has_energy_and_a_full_memory(jettop):
    summary = json.loads(jettop("summary", "--json", "-", input=TABLE.replace("0.25", "0.95")).stdout)
    assert summary["energy_j"] == 20
    assert "Memory nearly full, up to 95%" in str(summary["events"])


@pytest.mark.parametrize(
    ("name", "figures", "mode"), [("jtop-3", (50, 3, None), "MAXN"), ("jtop-4", (80, 10, None), "25W")]
)
def test_the_shared_cases(shared, name, figures, mode):
    log = read(shared / f"cases/logs/{name}.csv")
    found = [(s["gpu.load_pct"], s["power.total_w"], s.get("emc.load_pct")) for s in log]
    assert (found, log.setup.mode_name) == ([figures] * 3, mode)
