"""The examples in docs/reference/workloads.md, run as they are printed, but with less to do."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/reference/workloads.md").read_text(encoding="utf-8")


def example(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.fixture
def totals(jettop, board, tmp_path):
    def run(*command):
        jettop("run", "--root", board, "--report", tmp_path / "report.json", *command)
        work = json.loads((tmp_path / "report.json").read_text())["workload"]
        return work["name"], work["items_per_s"] * work["duration_s"], work["ops_per_s"] / work["items_per_s"]

    return run


def test_the_shell_example(totals):
    assert totals("sh", "-c", example("bash").replace("seq 20", "seq 2")) == pytest.approx(
        ("batch job", 2, 8.18e9)
    )


@pytest.mark.skipif(not shutil.which("g++"), reason="needs a C++ compiler")
def test_the_cpp_example(totals, tmp_path):
    source = example("cpp").replace("<= 500", "<= 25")
    compiler = ["g++", "-Wall", "-Werror", "-x", "c++", "-o", tmp_path / "detector", "-"]
    subprocess.run(compiler, input=source, text=True, check=True)
    assert totals(tmp_path / "detector") == pytest.approx(("detector", 25, 8.18e9))
