import json
import re

import pytest

from tests.analysis.timelines import words, write_log


@pytest.fixture
def log(tmp_path):
    return write_log(tmp_path / "run.log", [{"watts": 10}] * 31 + [{"watts": 5, "gpu": 0, "temp": 70}] * 30)


def test_the_text_says_what_was_counted_and_what_was_guessed(jettop, log):
    text = jettop("summary", log.name, cwd=log.parent).stdout
    assert max(map(len, text.splitlines())) <= 80
    assert "Orin Nano 8GB? (a guess" in text
    assert "peak of Orin Nano 8GB Super" in words(text)
    assert "452 J, a mean of 7.54 W on VDD_IN" in text
    assert [line.count("≤") for line in text.splitlines() if "Busy bound" in line] == [2]


def test_json_of_a_window_from_standard_input(jettop, log):
    found = json.loads(
        jettop("summary", "-", "--json", "--from", "14:00:10", "--to", "20s", input=log.read_text()).stdout
    )
    assert (found["samples"], found["duration_s"], found["energy_j"]) == (11, 10, 100)
    assert (found["device"], found["device_certain"], found["skipped_lines"]) == ("orin-nano-8gb", False, 0)
    assert found["metrics"]["temp.gpu_c"] == dict.fromkeys(["min", "mean", "p50", "p95", "max"], 50)
    assert found["events"] == []
    assert "workload" not in found


def test_several_files_are_a_list_and_one_report(jettop, log, tmp_path):
    other = write_log(tmp_path / "other.log", [{"watts": 20}] * 10)
    page = tmp_path / "report.html"
    found = json.loads(jettop("summary", log, other, "--json", "--html", page).stdout)
    assert [each["samples"] for each in found] == [61, 10]
    written = page.read_text(encoding="utf-8")
    assert "other.log" in written
    assert "already exists" in jettop("summary", log, "--html", page, status=1).stderr
    assert page.read_text(encoding="utf-8") == written


def test_fail_if_sets_the_exit_code_and_still_prints(jettop, log):
    jettop("summary", log, "--fail-if", "temp.gpu_c.max>85")
    done = jettop("summary", log, "--fail-if", "temp.gpu_c.max>65", "--fail-if", "fan.0.rpm.min<1k", status=1)
    assert "is true, at 70" in done.stderr
    assert "cannot check fan.0.rpm.min<1k" in done.stderr
    assert "Energy" in done.stdout
    assert not jettop("summary", log, "--fail-if", "temp.gpu_c>65", status=2).stdout


def test_an_ascii_terminal_keeps_the_bound(jettop, log):
    text = jettop("summary", log, env={"PYTHONIOENCODING": "ascii"}).stdout
    assert re.search(r"Busy bound +<= ", text)
    assert "??" not in text
