import json

import pytest

from jettop import read
from tests.analysis.timelines import write_log
from tests.workloads.conftest import board as steady_board

__all__ = ["steady_board"]

SLOWER = ["--fail-if", "workload.items_per_s<-5%"]


@pytest.fixture
def run(jettop, steady_board, tmp_path):
    def run(*arguments, status, command="touch ran"):
        words = ["--root", steady_board, "--items", "10", *arguments, "--", "sh", "-c", command]
        return jettop("run", *words, status=status, cwd=tmp_path)

    return run


def baseline(path, items_per_s):
    """With only the keys that the first release wrote."""
    work = {"name": "sh", "precision": "fp16", "items_per_s": items_per_s, "duration_s": 1.0, "left_out": []}
    path.write_text(json.dumps({"name": "sh", "metrics": {}, "workload": work, "exit_code": 0}))
    return path


def test_a_failed_gate_keeps_the_report_and_a_failed_command_its_status(run, tmp_path):
    fast = baseline(tmp_path / "main.json", 1e9)
    done = run("--baseline", fast, *SLOWER, "--report", "now.json", "--format", "markdown", status=1)
    assert done.stdout == ""
    assert r"| -100.0% | \< -5% | FAIL |" in done.stderr
    assert json.loads((tmp_path / "now.json").read_text())["workload"]["items"] == 10
    slow = baseline(tmp_path / "slow.json", 1e-9)
    assert "Passed against" in run("--baseline", slow, *SLOWER, status=0).stderr
    assert "CANNOT CHECK" in run("--baseline", slow, *SLOWER, status=7, command="exit 7").stderr


def test_what_is_wrong_is_refused_before_the_command_starts(run, tmp_path):
    kept = baseline(tmp_path / "main.json", 5.0)
    content = kept.read_text()
    assert "already exists" in run("--baseline", kept, "--report", kept, *SLOWER, status=1).stderr
    assert kept.read_text() == content
    assert "No such file" in run("--baseline", "new.json", "--report", "new.json", status=1).stderr
    assert "is 0" in run("--baseline", baseline(tmp_path / "zero.json", 0), *SLOWER, status=1).stderr
    assert "needs --baseline" in run(*SLOWER, status=2).stderr
    assert not {"ran", "new.json"} & {each.name for each in tmp_path.iterdir()}


def test_summary_gates_logs_and_stored_summaries_by_name(jettop, tmp_path):
    for folder, watts in (("main", (10, 20)), ("new", (10, 22))):
        (tmp_path / folder).mkdir()
        for name, each in zip("ab", watts, strict=True):
            write_log(tmp_path / folder / f"{name}.log", [{"watts": each}] * 11)
    (tmp_path / "main.json").write_text(
        json.dumps([read(tmp_path / f"main/{name}.log").summary() for name in "ab"])
    )
    gated = ["--baseline", "main.json", "--fail-if", "energy_j>+5%"]
    done = jettop("summary", "new/b.log", "new/a.log", "--json", *gated, status=1, cwd=tmp_path)
    assert [each["energy_j"] for each in json.loads(done.stdout)] == [220, 100]
    assert "jettop: new/b.log: energy_j>+5% is true, at +10% (200 J to 220 J)\n" in done.stderr
    (tmp_path / "cut.log").touch()
    done = jettop("summary", "main.json", "cut.log", "--format", "markdown", *gated, status=1, cwd=tmp_path)
    assert "**Failed against main.json: 1 run could not be read.**" in done.stdout
    assert r"| energy_j | 200 J | 200 J | +0.0% | \> +5% | pass |" in done.stdout
