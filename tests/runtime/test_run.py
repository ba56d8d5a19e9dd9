import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing

import numpy as np
import pytest

import jettop as package
from jettop.model.sample import Sample
from jettop.runtime.sampler import Sampler
from jettop.sources.source import Source
from jettop.specs.overrides import Overrides
from tests.waiting import until
from tests.workloads.outputs import llama, trtexec

SENSOR = "sys/class/hwmon/hwmon1"


@pytest.fixture
def run(jettop, board, tmp_path):
    def run(*arguments, **options):
        done = jettop("run", "--root", board, "--report", tmp_path / "report.json", *arguments, **options)
        return done, json.loads((tmp_path / "report.json").read_text())

    return run


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def test_four_seconds_at_ten_watts_are_forty_joules(run, jettop, tmp_path):
    record = tmp_path / "run.jettop"
    options = ["--interval", "1500ms", "--items", "1000", "--ops-per-item", "2G", "--record", record]
    done, report = run(*options, "--", "sleep", "4")
    assert 4 <= report["duration_s"] < 60
    assert report["energy_j"] == pytest.approx(10 * report["duration_s"], rel=0.001)
    assert report["workload"]["ops_per_s"] == pytest.approx(2e12 / report["duration_s"])
    assert report["workload"]["energy_per_item_j"] == pytest.approx(report["energy_j"] / 1000)
    assert done.stdout == ""
    assert all(text in done.stderr for text in ("VDD_IN", "Peak      10.00 W", "51.0°C", "≤", "Verdict"))
    assert "too short" not in done.stderr
    later = json.loads(jettop("summary", record, "--json").stdout)
    assert later["energy"]["mean_w"] == pytest.approx(10)
    assert (later["workload"], later["ladder"]) == (report["workload"], report["ladder"])


def test_a_recording_keeps_the_choices_and_every_test_of_a_benchmark(run, jettop, tmp_path):
    (tmp_path / "text").write_text(llama("md"))
    options = ["--record", tmp_path / "run.jettop", "--device", "orin-nx-8gb", "--mode", "10w"]
    _, report = run(*options, script(tmp_path / "llama-bench", f"cat {tmp_path}/text"))
    later = json.loads(jettop("summary", tmp_path / "run.jettop", "--json").stdout)
    assert (later["device"], later["power_modes"]) == ("orin-nx-8gb", ["10W"])
    assert (len(later["workloads"]), later["workloads"]) == (2, report["workloads"])


def test_numpy_takes_no_memory_while_the_command_runs(run):
    done, _ = run("sh", "-c", "cat /proc/$PPID/maps")
    assert "msgspec" in done.stdout
    assert "numpy" not in done.stdout


def sampled(source, seconds):
    """The rows of a run of that length, and its notes."""
    with closing(Sampler(source, Overrides())) as sampler:
        sampler.start()
        sampler.begin(started := time.monotonic())
        source.begun.set()
        until(source.stopping.is_set)
        return sampler.end(started + seconds), sampler.notes


def test_a_long_run_keeps_every_sample_and_its_briefest_peak():
    class Hasty(Source):
        begun = threading.Event()

        def produce(self):
            yield Sample(0.0, {"rail.vdd_in_w": 10})
            self.begun.wait()
            yield from (Sample(100 + n / 5, {"rail.vdd_in_w": 40 if n == 777 else 10}) for n in range(20_000))

    timeline, _ = sampled(Hasty("root", "board", 0.2), 0)
    assert (len(timeline), max(timeline.columns["rail.vdd_in_w"])) == (20_002, 40)


def test_energy_above_idle(run, board):
    _, report = run("--idle", "300ms", "sh", "-c", f"echo 5000 1<> {board}/{SENSOR}/curr1_input; sleep 1")
    assert (report["idle_w"], report["metrics"]["power.total_w"]["max"]) == pytest.approx((10, 25))
    assert report["energy_above_idle_j"] == pytest.approx(report["energy_j"] - 10 * report["duration_s"])


def test_descriptors_and_status_pass_through(run, tmp_path):
    with open(tmp_path / "extra", "w") as extra:
        code = f"cat; echo more > /dev/fd/{extra.fileno()}; exit 7"
        done, report = run("sh", "-c", code, "\udcff", input="hi", pass_fds=[extra.fileno()], status=7)
    assert (done.stdout, (tmp_path / "extra").read_text(), report["exit_code"]) == ("hi", "more\n", 7)
    assert "too short for the power sensor" in done.stderr


def test_death_by_signal_and_no_rails(run, board):
    shutil.rmtree(board / "sys/bus")
    done, report = run("sh", "-c", "kill -KILL $$", status=137)
    assert (report["signal"], report["energy_j"]) == (9, None)
    assert "Energy needs the board's power rails" in done.stderr


@pytest.mark.parametrize(("program", "status"), [("no-such-program", 127), ("/etc/passwd", 126)])
def test_a_command_that_cannot_run_leaves_no_files(jettop, board, tmp_path, program, status):
    outputs = ["--report", tmp_path / "a", "--record", tmp_path / "b"]
    assert "cannot run" in jettop("run", "--root", board, *outputs, program, status=status).stderr
    assert list(tmp_path.iterdir()) == [board]


@pytest.mark.parametrize(
    ("options", "status"), [(["--report", "kept"], 1), (["--record", "kept"], 1), (["--mode", "99W"], 2)]
)
def test_refusals_come_before_the_command(jettop, board, tmp_path, options, status):
    (tmp_path / "kept").write_text("precious")
    jettop("run", "--root", board, *options, "touch", "ran", status=status, cwd=tmp_path)
    assert (tmp_path / "kept").read_text() == "precious"
    assert not (tmp_path / "ran").exists()


def test_each_signal_arrives_once_whether_sent_to_the_job_or_to_jettop(board):
    code = """if True:
        import signal
        watched = {signal.SIGINT, signal.SIGUSR1, signal.SIGTERM}
        signal.pthread_sigmask(signal.SIG_BLOCK, watched)
        print("ready", flush=True)
        while (got := signal.sigwait(watched)) != signal.SIGTERM:
            print(got.name, flush=True)
    """
    command = [sys.executable, "-m", "jettop", "run", "--root", board, sys.executable, "-c", code]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as job:
        assert job.stdout.readline() == "ready\n"
        for send in (os.killpg, os.kill, os.killpg):
            send(job.pid, signal.SIGINT)
            assert job.stdout.readline() == "SIGINT\n"
            job.send_signal(signal.SIGUSR1)
            assert job.stdout.readline() == "SIGUSR1\n"
        job.terminate()
        assert (job.stdout.read(), job.wait(60)) == ("", 0)


def test_brief_and_forked_workloads_count_in_full(run, folder):
    code = """if True:
        import jettop, multiprocessing
        with jettop.workload("first", 1e6, "int8") as work:
            work.add(7)
            child = multiprocessing.get_context("fork").Process(target=work.add, args=(20,))
            child.start()
            child.join()
        jettop.workload("second", 1e6, "int8").add(100)
    """
    _, report = run("--interval", "1h", sys.executable, "-c", code)
    work = report["workload"]
    assert (work["precision"], report["precision"]) == ("int8", "int8")
    assert work["items_per_s"] * work["duration_s"] == pytest.approx(127)
    assert work["ops_per_s"] == pytest.approx(work["items_per_s"] * 1e6)
    assert work["energy_per_item_j"] == pytest.approx(10 * work["duration_s"] / 127)
    assert not list(folder.iterdir())


def test_trtexec_is_copied_through_and_timed(run, tmp_path):
    ending = """'[%m/%d/%Y-%T] [I] Timing trace has 300 queries over 1.2 s'"""
    (tmp_path / "text").write_text(trtexec().partition("Starting")[0].rpartition("\n")[0] + "\n")
    body = f"cat {tmp_path}/text; sleep 1.5; date +{ending}; echo 'Throughput: 250 qps'"
    done, report = run("--ops-per-item", "4G", script(tmp_path / "trtexec", body), env={"TZ": "XYZ-9"})
    assert done.stdout.startswith("&&&& RUNNING")
    assert done.stdout.endswith("250 qps\n")
    assert (report["workload"]["ops_per_s"], report["workload"]["energy_per_item_j"]) == (1e12, 10 / 250)


@pytest.mark.parametrize("form", ["md", "json"])
def test_llama_bench_without_a_section_in_the_run_has_rates_only(run, tmp_path, form):
    (tmp_path / "text").write_text(llama(form))
    done, report = run("--ops-per-item", "3G", script(tmp_path / "llama-bench", f"cat {tmp_path}/text"))
    assert done.stdout == llama(form)
    assert [test["ops_per_s"] for test in report["workloads"]] == [256 * 3e9, 32 * 3e9]
    assert report["workload"]["energy_per_item_j"] is None


def test_a_sensor_that_fails_is_a_note_and_its_last_reading_is_not_stretched():
    class Failing(Source):
        begun = threading.Event()

        def produce(self):
            yield Sample(0.0, {"rail.vdd_in_w": 10})
            self.begun.wait()
            raise OSError("the bus is stuck")

    timeline, notes = sampled(Failing("root", "board", 0.2), 100)
    assert "rail.vdd_in_w" not in timeline.sample(1)
    assert until(lambda: notes) == ["Sampling failed: the bus is stuck"]


UNEVEN = {
    "slow threads": (
        12,
        """
with jettop.workload("net", 1e9) as work:
    def loop():
        for _ in range(3):
            time.sleep(1.3)
            work.add(1)
    threads = [threading.Thread(target=loop) for _ in range(4)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
""",
    ),
    "bursts": (
        600,
        """
with jettop.workload("net", 1e9) as work:
    for _ in range(3):
        time.sleep(1)
        for _ in range(200):
            work.add(1), time.sleep(0.001)
""",
    ),
    "one count at the end": (
        500,
        """
with jettop.workload("net", 1e9) as work:
    time.sleep(1.5)
    work.add(500)
""",
    ),
    "pools that inherit a workload": (
        800,
        """
def item(_):
    work.add(1), time.sleep(0.002)
with jettop.workload("net", 1e9) as work:
    for _ in range(20):
        with multiprocessing.get_context("fork").Pool(4) as pool:
            pool.map(item, range(40))
""",
    ),
    "pools whose workers report": (
        800,
        """
def start():
    global work
    work = jettop.workload("net", 1e9)
def item(_):
    work.add(1), time.sleep(0.002)
jettop.workload("warm-up").close()
for _ in range(20):
    with multiprocessing.get_context("fork").Pool(4, start) as pool:
        pool.map(item, range(40))
""",
    ),
}


@pytest.mark.parametrize("name", UNEVEN)
@pytest.mark.slow
def test_uneven_work_is_counted_exactly_in_a_run_and_in_a_recording_beside_it(
    name, run, jettop, board, folder, tmp_path
):
    items, code = UNEVEN[name]
    beside, own = tmp_path / "beside.jettop", tmp_path / "own.jettop"
    command = [sys.executable, "-m", "jettop", "record", "--root", board, beside]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as recorder:
        try:
            recorder.stderr.readline()
            program = f"import jettop, multiprocessing, threading, time\n{code}"
            _, report = run("--record", own, sys.executable, "-c", program)
            rows = len(package.read(beside))
            until(lambda: len(package.read(beside)) > rows + 1)
        finally:
            recorder.terminate()
    later = [json.loads(jettop("summary", path, "--json").stdout) for path in (own, beside)]
    for work in (each["workload"] for each in (report, *later)):
        assert (work["items"], work["ops"]) == (items, items * 1e9)
        assert work["items_per_s"] * work["duration_s"] == pytest.approx(items)
    for columns in (package.read(path).columns for path in (own, beside)):
        by_row = columns["workload.items_per_s"][1:] * np.diff(columns["time_s"])
        assert np.nansum(by_row) == pytest.approx(items, rel=0.03)
    assert not list(folder.iterdir())


def test_the_result_of_a_run_is_on_the_gauge_in_every_row_of_its_recording(run, tmp_path):
    options = ["--items", "1000", "--ops-per-item", "2G", "--precision", "int8", "--record", tmp_path / "a"]
    _, report = run(*options, "sleep", "1")
    for sample in package.read(tmp_path / "a"):
        assert (sample.precision, sample.facts["workload.name"]) == ("int8", "sleep")
        assert sample["flops.measured"] == pytest.approx(2e12 / report["duration_s"], rel=1e-4)


def test_a_bystander_counts_only_for_a_command_that_does_not_report(run, tmp_path):
    stop = threading.Event()

    def bystander():
        with package.workload("bystander") as work:
            while not stop.wait(0.01):
                work.add(1000)

    threading.Thread(target=bystander).start()
    try:
        _, silent = run("sleep", "1")
        (tmp_path / "report.json").unlink()
        _, own = run(sys.executable, "-c", "import jettop; jettop.workload('mine').add(3)")
    finally:
        stop.set()
    assert (silent["workload"]["name"], "may be another's" in silent["notes"][0]) == ("bystander", True)
    assert (own["workload"]["name"], own["workload"]["items"]) == ("mine", 3)


def test_a_program_that_is_killed_just_after_a_count_keeps_it(run):
    code = "import jettop, os; jettop.workload('net').add(1000); os.kill(os.getpid(), 9)"
    assert run(sys.executable, "-c", code, status=137)[1]["workload"]["items"] == 1000


def test_items_keep_the_engine_that_the_command_reports(run):
    code = "import jettop; jettop.workload('net', engine='dla').add(1)"
    _, report = run("--items", "100", "--ops-per-item", "1G", sys.executable, "-c", code)
    assert (report["workload"]["engine"], report["workload"]["items"]) == ("dla", 100)
    assert "flops.measured" not in report["ladder"]


@pytest.mark.parametrize(("second_ops", "lead"), [(1e10, "fp16"), (1.2e9, "int8")])
def test_of_two_precisions_at_once_the_summary_has_one_that_the_rows_show(run, second_ops, lead):
    code = f"""if True:
        import jettop, time
        works = [jettop.workload("first", 1e9, "int8")]
        for step in range(150):
            works += [jettop.workload("second", {second_ops}, "fp16")] if step == 50 else []
            [work.add(1) for work in works], time.sleep(0.01)
    """
    _, report = run(sys.executable, "-c", code)
    assert report["precision"] == report["workload"]["precision"] == lead
    assert report["ladder"]["flops.measured"] == pytest.approx(report["workload"]["ops_per_s"])


def test_phases_have_their_own_time_and_items_in_the_report_and_the_recording(run, tmp_path):
    code = """
import jettop, json, time
lengths = []
with jettop.workload("net") as work:
    for name, items in ("load", 0), ("warm", 3), ("infer", 50):
        with work.phase(name):
            began = time.monotonic()
            for _ in range(4):
                time.sleep(0.12)
                work.add(items)
            lengths.append(time.monotonic() - began)
        time.sleep(0.03)
print(json.dumps(lengths))
"""
    options = "--interval", "100ms", "--idle-w", "4", "--record", tmp_path / "a"
    done, report = run(*options, sys.executable, "-c", code)
    for phases in report["phases"], package.read(tmp_path / "a").summary(idle_w=4)["phases"]:
        assert [each["name"] for each in phases] == ["load", "warm", "infer"]
        assert [each["workload"] and round(each["workload"]["items"]) for each in phases] == [None, 12, 200]
        for each, seconds in zip(phases, json.loads(done.stdout), strict=True):
            assert each["energy_above_idle_j"] == pytest.approx(6 * seconds, rel=0.1)
    assert "Above idle" in done.stderr
