import pytest
from hypothesis import given
from hypothesis import strategies as st

from jettop.analysis.comparison import compare
from jettop.analysis.run_means import ENERGY, RATE
from jettop.analysis.run_names import short_names, stem, without_repeat
from tests.analysis.documents import benchmark, run, table


def best(key, **runs):
    made = table(**runs)
    return [row.name for row in made.rows if made.is_best(row, key)]


def test_the_files_of_a_run_share_a_stem():
    names = ["a.tegrastats.log", "a_trtexec.txt", "tegrastats-a.LOG.gz", "a/trtexec.log", "a.llama-bench.md"]
    assert {stem(f"runs/{name}") for name in names} == {"runs/a"}
    assert stem("yolo_v1.5_low_power.jettop") == "yolo_v1.5_low_power"


@given(
    st.lists(st.lists(st.sampled_from(["a", "b", "/", ".", ".log", "trtexec", "_"]), min_size=1), min_size=1)
)
def test_every_run_has_a_name_of_its_own(paths):
    names = short_names(["".join(pieces) + ".log" for pieces in paths])
    assert all(names)
    assert len(set(names)) == len(paths)


def test_the_usual_spellings_of_a_repeat():
    for name in (
        "a_run1",
        "a-Run-02",
        "a.rep3",
        "a_trial_4",
        "a/run5",
        "run6_a",
        "rep7/a",
        "a_r8",
        "a try 9",
    ):
        assert without_repeat(name) == "a"
    assert without_repeat("a_run1_int8") == "a_int8"
    for name in ("batch_1", "l4t_r36", "rerun1", "a_run1b", "run1"):
        assert without_repeat(name) == name


def test_repeats_fold_though_their_clocks_jitter():
    (row,) = table(a_run1=run(90, gpu=(1001, 1018)), a_run2=run(110), a_run3=run(106, gpu=(999, 1019))).rows
    assert (row.name, row.figures[RATE][:3]) == ("a", (102, 90, 110))
    assert row.figures[RATE].spread == pytest.approx(10 / 102)


@pytest.mark.parametrize(
    "other",
    [
        {"precision": "int8"},
        {"gpu": (918, 918)},
        {"gpu": (306, 1020)},
        {"cores": 4},
        {"power_modes": ["15W"]},
        {"device": "nano"},
        {"sparse": True},
        {"work": "another"},
        {"counts": {"engine": "dla"}},
        {"counts": {"batch": 8}},
        {"exit_code": 1},
        {"simulated": "vision"},
        {"rate": None},
    ],
)
def test_runs_that_differ_never_fold(other):
    rows = table(a_run1=run(100), a_run2=run(**{"rate": 100} | other), a_run3=run(100)).rows
    assert [(row.name, len(row.runs)) for row in rows] == [("a_run1 +1", 2), ("a_run2", 1)]


def test_under_a_known_cap_the_governors_choice_is_no_setting():
    runs = {"a_run1": run(1, gpu=(816, 816)), "a_run2": run(1, gpu=(306, 1020))}
    for each in runs.values():
        each["metrics"]["gpu.cap_mhz"] = {"min": 1300, "mean": 1300, "max": 1300}
    assert [row.settings.gpu_mhz for row in table(**runs).rows] == ["≤1300"]


def test_only_settings_that_differ_are_named():
    made = table(a=run(1, gpu=(1018, 1018)), b=run(1, precision="int8", cores=4), c=run(power_modes=["7W"]))
    assert made.differing == ["precision", "cores"]


def test_the_best_is_of_the_same_work_in_any_precision():
    runs = {"a": run(100, 10, "net_fp16"), "b": run(50, 4, "net-INT8"), "c": run(900, 1, "small")}
    assert (best(RATE, **runs), best(ENERGY, **runs)) == (["a"], ["b"])
    names = [
        "llama 7B Q4_K - Medium tg128",
        "llama 7B Q8_0 tg128",
        "llama 7B F16 tg128",
        "llama 7B F16 pp512",
    ]
    assert best(RATE, **{f"r{n}x": run(10 + n, work=name) for n, name in enumerate(names)}) == ["r2x"]


@pytest.mark.parametrize(
    ("slow", "fast"),
    [
        ({}, {"counts": {"unit": "tokens"}}),
        ({}, {"simulated": "vision"}),
        ({}, {"exit_code": 139}),
        ({"counts": {"missed": "requests between polls"}}, {}),
        ({"counts": {"ops_per_s": 8e11}}, {"counts": {"ops_per_s": 2e11}}),
        (
            {"work": "python", "command": ["python", "a.py"]},
            {"work": "python", "command": ["python", "b.py"]},
        ),
    ],
)
def test_what_cannot_be_ranked_has_no_best(slow, fast):
    assert best(RATE, a=run(100, **slow), b=run(200, **fast)) == []


def test_a_lead_within_the_spread_is_not_marked():
    noisy = {"a_run1": run(96), "a_run2": run(104)}
    assert best(RATE, **noisy, b_run1=run(103), b_run2=run(109)) == []
    assert best(RATE, **noisy, b_run1=run(105), b_run2=run(109)) == ["b"]
    assert best(RATE, **noisy, b=run(106)) == []  # it may vary as much as a does
    assert best(RATE, a=run(100), b=run(100.5)) == []
    assert best(RATE, a=run(100), b=run(102)) == ["b"]


def test_a_lower_bound_never_takes_the_least_energy():
    partial = {"energy": {"mean_w": 1, "lower_bound": True}}
    assert best(ENERGY, a=run(100, 10), b=run(100, 5, **partial)) == []
    assert best(ENERGY, a=run(100, 10), b=run(100, 15, **partial)) == ["a"]


def test_the_same_work_stands_together_in_the_order_of_its_numbers():
    made = table(b16=run(1), other=run(1, work="other"), b1=run(1), new=run(1), b4=run(1))
    assert [row.name for row in made.rows] == ["b1", "b4", "b16", "new", "other"]
    assert [row.name for row in table(b16=run(1), b1=run(1)).rows] == ["b16", "b1"]  # before and after


def test_each_test_of_a_benchmark_has_a_row_and_is_ranked_with_its_like():
    sweep = benchmark({"m Q4_0 pp512 fa=0": 500, "m Q4_0 pp512 fa=1": 550, "m Q4_0 tg128 fa=0": 28})
    runs = {"q4": sweep, "q8": benchmark({"m Q8_0 pp512": 520, "m Q8_0 tg128": 17})}
    assert best(RATE, **runs) == ["q4 pp512 fa=1", "q4 tg128 fa=0"]
    shares = {row.name: row.figures["share_of_peak"].mean for row in table(q8=runs["q8"]).rows}
    assert shares == {"q8 pp512": 0.52, "q8 tg128": 0.017}


def test_workloads_that_ran_together_keep_one_row():
    together = run(30, workloads=[{"name": "a", "items_per_s": 10}, {"name": "b", "items_per_s": 20}])
    assert [row.figures[RATE].mean for row in table(a=together | {"blind_spots": {}}).rows] == [30]


def test_a_report_and_its_own_recording_are_one_run():
    report = run(100, command=["infer"], started="2026-01-01T12:00:05+00:00")
    for started, names in (("12:00:00", ["a"]), ("13:00:00", ["a.jettop", "a.json"])):
        made = compare([("a.jettop", run(100, started=f"2026-01-01T{started}+00:00")), ("a.json", report)])
        assert [row.name for row in made.rows] == names
