import csv
import gzip
import io
import json
import os
import pty
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import jettop as package
from jettop.model import facts as fact
from jettop.model.work import Workload
from jettop.outputs import table
from jettop.outputs.snapshot import flat
from tests.analysis.timelines import analysed, of_readings, samples
from tests.sources.recording.helpers import record
from tests.sources.tegrastats.lines import START_S, orin, run_of, write


@pytest.fixture
def log(tmp_path):
    """The encoder runs on the second line only."""
    return write(tmp_path, "a title\n" + orin(0) + orin(1, extra="NVENC 300 ") + orin(2))


def text_of(pieces):
    return b"".join(piece for piece, _ in pieces).decode()


def test_csv_keeps_a_late_column_and_skipped_lines_are_reported_once(jettop, log):
    done = jettop("export", log)
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [row["engine.nvenc.clock_mhz"] for row in rows] == ["", "300", ""]
    assert list(rows[1].items())[:2] == [("time_s", "1"), ("timestamp", "2025-03-09T14:00:01")]
    assert (rows[1]["temp.cpu_c"], rows[1]["power.total_w"]) == ("52.562", "6")
    assert done.stderr.splitlines()[1:] == [f"jettop: {log}: skipped 1 line without a whole sample"]
    assert done.stderr.startswith(f"jettop: {log}: read as Orin NX 8GB? (a guess")


def test_standard_input_metrics_and_an_assumed_period(jettop):
    done = jettop(
        "export",
        "-",
        "--metrics",
        "gpu,temp.g*",
        "--metrics",
        "time_s",
        input=gzip.compress(orin().encode() * 2),
    )
    assert done.stdout.decode().splitlines() == [
        "time_s,timestamp,gpu.load_pct,gpu.clock_mhz,temp.gpu_c",
        "0,,40,612,51.25",
        "1,,40,612,51.25",
    ]
    assert b"--interval" in done.stderr


def test_the_extension_picks_the_format_and_a_file_is_never_overwritten(jettop, log, tmp_path):
    output = tmp_path / "run.jsonl.gz"
    jettop("export", log, "-o", output)
    written = output.read_bytes()
    rows = [json.loads(line) for line in gzip.decompress(written).splitlines()]
    assert [row.get("engine.nvenc.clock_mhz", "absent") for row in rows] == ["absent", 300, "absent"]
    assert "already exists" in jettop("export", log, "-o", output, status=1).stderr
    assert output.read_bytes() == written


def test_a_pattern_that_fits_nothing_is_refused_and_leaves_no_file(jettop, log, tmp_path):
    done = jettop("export", log, "--metrics", "gpus.*", "-o", tmp_path / "out.csv", status=2)
    assert "'gpus.*'" in done.stderr
    assert not (tmp_path / "out.csv").exists()


def test_a_bad_file_gets_one_line(jettop, tmp_path):
    path = write(tmp_path, b"")
    assert jettop("export", path, status=1).stderr == f"jettop: {path} is empty\n"


def test_closing_the_pipe_early_is_quiet(tmp_path):
    command = [sys.executable, "-m", "jettop", "export", write(tmp_path, run_of(2000)), "--device", "tx2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"time_s,")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_python_csv_json_lines_and_single_samples_give_the_same_data(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "_SLAB", 16)
    monkeypatch.setattr(table, "_PAGE", 5)
    zoned = [
        f"{START_S + row * 0.109 + 7200}::{orin(row * 0.109, extra='VIC 115 ' * (row % 2))}"
        for row in range(1, 30)
    ]
    log = package.read(write(tmp_path, "".join(zoned) + orin() * 9), interval=0.5)
    names = table.pick(log.analyst)
    from_csv = pd.read_csv(io.StringIO(text_of(table.as_csv(log.analyst, names))))
    pd.testing.assert_frame_equal(pd.DataFrame(log.columns), from_csv, check_dtype=False, rtol=1e-12)
    rows = [json.loads(line) for line in text_of(table.as_json_lines(log.analyst, names)).splitlines()]
    for place, (row, sample) in enumerate(zip(rows, log, strict=True)):
        single = flat(sample, log.analyst.gauge_at(place), None)
        assert row.pop("precision") == single["precision"]
        assert row.pop("time_s") == round(single["time_s"], 6)
        assert list(row.items()) == list(single.items())[list(single).index("time_s") + 1 :]
    assert rows[0]["timestamp"] == "2025-03-09T14:00:00.109-02:00"
    assert log.columns["temp.cpu_c"].tolist()[0] == 52.562
    shared = log.columns["ram.used_mib"]
    assert np.shares_memory(shared, log.timeline.columns["ram.used_mib"])
    assert not shared.flags.writeable


def test_python_can_choose_the_device(log):
    chosen = package.read(log, device="agx-orin-64gb", precision="INT8")
    assert (chosen.setup.device.id, chosen.setup.precision) == ("agx-orin-64gb", "int8")
    with pytest.raises(package.JettopError, match="in seconds"):
        package.read(log, interval=0)


def test_a_hostile_name_stays_text_in_csv():
    analyst = of_readings([{'=cmd("a,b")\n': 1.0}])
    header, row = csv.reader(io.StringIO(text_of(table.as_csv(analyst, table.pick(analyst)))))
    assert (header[2], row[2]) == ('\'=cmd("a,b")?', "1")


def test_progress_shows_on_a_terminal_and_is_wiped(monkeypatch):
    from jettop.cli import progress

    monkeypatch.setattr(progress, "_QUIET_S", 0)
    screen, terminal = pty.openpty()
    with open(terminal, "w", encoding="utf-8") as stderr:
        monkeypatch.setattr(sys, "stderr", stderr)
        with progress.progress("Reading \x1b[2J") as on_progress:
            on_progress(0.5)
        shown = b""
        while not shown.endswith(b"\r\x1b[K"):
            shown += os.read(screen, 1000)
    os.close(screen)
    assert shown.startswith(b"\rReading ?[2J")
    assert b" 50%" in shown


@pytest.mark.parametrize(
    ("name", "in_csv"),
    [
        ("a,b", "a,b"),
        ('say "hi"', 'say "hi"'),
        ("=1+2", "'=1+2"),
        ("résumé 网络", "résumé 网络"),
        ("a\\", "a\\"),
    ],
)
def test_the_names_of_workloads_phases_and_modes_stay_text(jettop, tmp_path, name, in_csv):
    facts = {fact.WORKLOAD_PHASE: name, fact.POWER_MODE: name}
    rows = [{"gpu": 1}, {"gpu": 1}, {"gpu": 2, "items": 5, "workload": Workload(name), "facts": facts}]
    path, labels = record(tmp_path / "run.jettop", samples(rows)), ("power_mode", "workload", "phase")
    found = csv.DictReader(io.StringIO(jettop("export", path, encoding="utf-8").stdout))
    assert [[row[label] for label in labels] for row in found] == [[""] * 3, [""] * 3, [in_csv] * 3]
    found = map(json.loads, jettop("export", path, "--format", "jsonl", encoding="utf-8").stdout.splitlines())
    assert [[row.get(label) for label in labels] for row in found] == [[None] * 3, [None] * 3, [name] * 3]


@pytest.mark.parametrize("simulated", [True, False])
def test_only_simulated_rows_are_marked(simulated):
    analyst = analysed([{"gpu": 5, "facts": {fact.SIMULATED: "llm"} if simulated else {}}, {"gpu": 6}])
    names = table.pick(analyst, ["gpu"])
    as_csv, jsonl = (text_of(form(analyst, names)) for form in (table.as_csv, table.as_json_lines))
    assert as_csv.endswith(",simulated\n0,,5,1\n1,,6,\n" if simulated else "_pct\n0,,5\n1,,6\n")
    assert [json.loads(line).get("simulated") for line in jsonl.splitlines()] == [simulated or None, None]
    assert ("simulated" in table.as_arrays(analyst)) == simulated
