import csv
import gzip
import json
from itertools import islice
from pathlib import Path

import pytest
from click.testing import CliRunner

from jettop.api.demo import simulate
from jettop.api.recording import Recorder
from jettop.cli import jettop as group
from jettop.model.errors import JettopError, MisuseError
from jettop.runtime.run_files import runs_in
from tests.analysis.timelines import orin_line, words, write_log
from tests.workloads.outputs import NOON, llama, trtexec


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def summary(*arguments):
    return CliRunner().invoke(group, ["summary", *map(str, arguments)])


def rows(*arguments):
    text = summary(*arguments, "--format", "csv").stdout
    return {row["run"]: row for row in csv.DictReader(text[text.index("run,") :].splitlines())}


def pair(log, output, watts=10):
    """250 images a second, between 21 s and 25 s."""
    for path in map(Path, (log, output)):
        path.parent.mkdir(parents=True, exist_ok=True)
    idle = {"gpu": 0, "watts": 4}
    write_log(Path(log), [idle] * 19 + [{"watts": watts}] * 7 + [idle] * 4, NOON)
    Path(output).write_text(trtexec())
    return log, output


def test_the_real_runs_need_no_option(shared):
    found = rows(*sorted((shared / "workloads").iterdir()))
    figures = {
        n: (round(float(r["items_per_s"]), 1), round(1000 * float(r["energy_per_item_j"])))
        for n, r in found.items()
    }
    assert figures == {
        "resnet18_fp32_maxn": (644.2, 28),
        "resnet50_fp16_maxn": (533.6, 32),
        "resnet50_int8_7w": (267.5, 22),
    }
    assert [row["fastest"] + row["least_energy"] for row in found.values()] == ["00", "10", "01"]


@pytest.mark.parametrize(
    ("log", "output"),
    [
        ("{}.log", "{}.txt"),
        ("{}_tegrastats.log", "{}_trtexec.log"),
        ("{}/tegrastats.log", "{}/trtexec.txt"),
        ("logs/{}.log", "results/{}_bench.txt"),
    ],
)
def test_each_output_finds_its_log(log, output):
    a, b = (pair(log.format(name), output.format(name), watts) for name, watts in (("a", 10), ("b", 5)))
    found = rows(a[0], b[1], b[0], a[1])
    assert {name: float(row["energy_per_item_j"]) for name, row in found.items()} == {"a": 0.04, "b": 0.02}


def test_an_output_that_two_logs_might_claim_goes_with_neither():
    files = [*pair("x/a.log", "z/a.txt"), pair("y/a.log", "z/a.txt")[0]]
    assert [(bool(run.log), bool(run.benchmark)) for run in runs_in(files).runs] == [(1, 0), (0, 1), (1, 0)]


def test_files_as_people_save_them():
    log, output = pair("a.log", "a.txt")
    Path(output).write_bytes(trtexec().replace("\n", "\r\n").encode("utf-16"))
    Path("a.log.gz").write_bytes(gzip.compress(Path(log).read_bytes()))
    assert rows("a.log.gz", output)["a"]["energy_per_item_j"] == "0.04"


def test_an_output_without_a_log_has_its_rate_and_no_energy():
    Path("chat.md").write_text(llama("md"))
    files = [*pair("a.log", "a.txt"), "chat.md"]
    assert rows(*files)["chat pp512"]["items_per_s"] == "256"
    chat = rows(*files)["chat tg128"]
    assert (chat["items_per_s"], chat["unit"], chat["power_w"], chat["energy_j"]) == ("32", "tokens", "", "")
    assert "chat pp512, chat tg128: With no log of the same name" in words(summary(*files).stdout)
    paired, alone = json.loads(summary(*files, "--json").stdout)
    assert alone.keys() >= paired.keys()
    assert (alone["samples"], alone["energy_j"]) == (0, None)


def test_stored_summaries_give_the_same_rows_as_their_logs():
    files = [*pair("a.log", "a.txt"), *pair("b.log", "b.txt", 5)]
    Path("all.json").write_text(summary(*files, "--json").stdout)
    Path("b.json").write_text(summary(*files[2:], "--json").stdout, encoding="utf-16")
    assert rows("all.json") == rows(*files[:2], "b.json") == rows(*files)


def test_an_option_that_a_run_cannot_use_is_named_or_refused():
    a, b = pair("a.log", "a.txt"), pair("b.log", "b.txt")
    Path("kept.json").write_text(summary(*b, "--json").stdout)
    for other, option in (("kept.json", ("--mode", "7W")), (b[1], ("--from", "5"))):
        assert f"{option[0]} cannot apply to {other}" in summary(*a, other, *option).output
        assert isinstance(summary(other, *option).exception, MisuseError)


def test_a_long_sweep_in_one_file_keeps_every_test_and_its_batch():
    Path("a.txt").write_text("".join(trtexec(shape=f"{size}x3x64x64") for size in range(1, 25)))
    found = {name: (row["batch"], row["items_per_s"]) for name, row in rows("a.txt").items()}
    assert found == {f"a b{size}": (str(size), str(250 * size)) for size in range(1, 25)}
    assert "in batches of 24" in words(summary("a.txt").stdout)


def test_energy_above_idle_and_phases_reach_the_csv():
    files = [*pair("a.log", "a.txt"), *pair("b.log", "b.txt", 5)]
    found = rows(*files, "--idle-w", 4)
    assert [row["energy_above_idle_per_item_j"] for row in found.values()] == ["0.024", "0.004"]
    Path("marks.csv").write_text("name,start,end\n=rest,2,12\n")
    found = rows(*files, "--marks", "marks.csv")
    assert [(run, row["phase"], row["energy_j"]) for run, row in found.items()] == [
        ("a", "'=rest", "40"),
        ("b", "'=rest", "40"),
    ]


@pytest.mark.parametrize("scenario", ["llm", "thermal"])
def test_a_recording_has_the_figures_of_its_own_summary(scenario):
    with Recorder(Path("a.jettop")) as recorder:
        for sample in islice(simulate(scenario), 40):
            recorder.write(sample)
    alone, row = json.loads(summary("a.jettop", "--json").stdout), rows("a.jettop")["a"]
    assert (row["simulated"], row["power_mode"], row["cores"]) == (scenario, "MODE_50W", "12")
    assert float(row["items_per_s"]) == pytest.approx(alone["workload"]["items_per_s"])
    assert bool(row["share_of_bandwidth"]) == (scenario == "llm")


def test_strays_are_named_and_a_broken_run_fails_after_the_table(jettop):
    files = [
        *pair("a.log", "a.txt"),
        *pair("b.log", "b.txt"),
        "README.md",
        "net.onnx",
        "plots",
        "config.json",
    ]
    Path("README.md").write_text(f"A line looks like this:\n{orin_line()}")
    Path("net.onnx").write_bytes(b"\x08\0\1")
    Path("plots").mkdir()
    Path("config.json").write_text("{}")
    done = jettop("summary", *files)
    assert done.stdout.startswith("2 runs")
    assert [line.split()[3] for line in done.stderr.splitlines()] == files[4:]

    Path("empty.log").touch()
    Path(pair("c.log", "c.txt")[1]).write_text("&&&& RUNNING TensorRT.trtexec\n&&&& FAILED\n")
    broken = jettop("summary", *files, "empty.log", "c.log", "c.txt", status=1)
    assert broken.stdout == done.stdout
    assert "empty.log is empty" in broken.stderr
    assert "c.txt: trtexec gave no throughput" in broken.stderr


def test_a_file_that_is_not_there_is_a_failure():
    result = summary(*pair("a.log", "a.txt"), "typo.txt")
    assert isinstance(result.exception, JettopError)
    assert "cannot read typo.txt" in result.output


def test_one_run_as_markdown_and_a_page_of_several():
    a, b = pair("a.log", "a.txt"), pair("b.log", "b.txt", 5)
    assert "250.0 images/s, 40.0 mJ an image" in summary(*a, "--format", "markdown").stdout
    summary(*a, *b, "--html", "page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    marks = ("b takes the least energy per image", "Speed against energy", "Verdict over time")
    assert sorted(marks, key=page.index) == list(marks)


def test_two_outputs_at_once_are_refused():
    assert summary(*pair("a.log", "a.txt"), "--json", "--format", "csv").exit_code == 2
