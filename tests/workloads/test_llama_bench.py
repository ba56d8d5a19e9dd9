import json
from datetime import timedelta

import pytest

from jettop.workloads.benchmarks import llama_bench
from jettop.workloads.benchmarks.output import Output, read_benchmark
from jettop.workloads.benchmarks.result import Origin
from tests.workloads.models import write_model
from tests.workloads.outputs import NOON, llama, llama_tests, log, parse
from tests.workloads.test_benchmarks import attach

# Of `write_model`: the first two as llama-bench prints them, and the rest by hand.
PARAMETERS, SIZE = 2_885_888, 5_776_384
BODY, HEAD, PER_POSITION = 4 * (4 * 256**2 + 3 * 256 * 512), 256 * 512, 4 * 4 * 256
STEP = 2 * (BODY + HEAD)
TABLE = """
| model | size     | params | backend   | test | t/s         |
| tiny  | 5.51 MiB | 2.89 M | CUDA,BLAS | tg1  | 9.00 ± 0.00 |
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("models") / "tiny.gguf")


def line(model, **changes):
    fields = {"model_filename": str(model), "model_n_params": PARAMETERS, "model_size": SIZE}
    return json.dumps({**fields, "model_type": "tiny", "n_prompt": 0, "n_gen": 1, "avg_ts": 9, **changes})


@pytest.mark.parametrize(
    ("test", "ops", "moved"),
    [
        ({}, STEP + PER_POSITION, STEP + PER_POSITION),
        ({"n_depth": 99}, STEP + 100 * PER_POSITION, STEP + 100 * PER_POSITION),
        ({"type_k": "q8_0", "type_v": "q4_0"}, STEP + PER_POSITION, STEP + 4 * 8 * (34 + 18)),
        ({"n_prompt": 8, "n_gen": 0}, 16 * BODY + 36 * PER_POSITION, STEP + 8 * PER_POSITION),
        (
            {"n_prompt": 8, "n_gen": 0, "n_ubatch": 4},
            16 * BODY + 36 * PER_POSITION,
            2 * STEP + 12 * PER_POSITION,
        ),
        (
            {"n_prompt": 8, "n_gen": 0, "n_batch": 4},
            16 * BODY + 36 * PER_POSITION,
            2 * STEP + 12 * PER_POSITION,
        ),
        ({"n_prompt": 8}, 16 * BODY + STEP + 45 * PER_POSITION, 2 * STEP + 17 * PER_POSITION),
    ],
)
def test_counts_follow_the_tests_settings(model, test, ops, moved):
    (result,) = parse(line(model, **test))
    tokens = test.get("n_prompt", 0) + test.get("n_gen", 1)
    assert (result.ops_per_item * tokens, result.bytes_per_item * tokens) == pytest.approx((ops, moved))
    assert (result.weight_bits, result.prompt_share) == (16, test.get("n_prompt", 0) / tokens)


@pytest.mark.parametrize(
    ("test", "engine", "is_counted"),
    [
        ({"n_gpu_layers": 5}, "gpu", True),
        ({"n_cpu_moe": 2}, "gpu", True),  # it has no experts to move
        ({"n_gpu_layers": 4}, "gpu", False),
        ({"no_kv_offload": True}, "gpu", False),
        ({"tensor_buft_overrides": "ffn=CPU"}, "gpu", False),
        ({"n_gpu_layers": 0}, "cpu", True),
        ({"devices": "none"}, "cpu", True),
        ({"backends": "BLAS", "n_gpu_layers": 2}, "cpu", True),
    ],
)
def test_only_work_on_one_engine_is_counted(model, test, engine, is_counted):
    (result,) = parse(line(model, **test))
    assert (result.engine, bool(result.ops_per_item), bool(result.bytes_per_item)) == (
        engine,
        *[is_counted] * 2,
    )


@pytest.mark.parametrize("other", [{"model_n_params": PARAMETERS + 1}, {"model_size": SIZE // 2}])
def test_another_file_of_the_same_name_is_not_counted(model, other):
    summary = attach(log(), line(model, **other))
    assert (summary.workload.ops_per_s, summary.workload.bandwidth_gb_s) == (None, None)
    assert "differs in size from the one that ran" in " ".join(summary.notes)


def test_a_model_is_found_beside_saved_output(model, tmp_path):
    (tmp_path / "saved").write_text(line("/elsewhere/tiny.gguf"))
    assert "put it beside the output" in read_benchmark(tmp_path / "saved")[0].why_no_ops
    (tmp_path / "tiny.gguf").symlink_to(model)
    assert read_benchmark(tmp_path / "saved")[0].ops_per_item == STEP + PER_POSITION


def test_a_table_takes_the_model_of_its_size_from_the_command(model, tmp_path):
    other = write_model(tmp_path / "other.gguf", layers=1)
    output = Output(["llama-bench", "-m", "missing", "--model", f"{other},{model}"])
    output.feed(TABLE.encode())
    assert output.results()[0].ops_per_item == STEP + PER_POSITION


@pytest.mark.parametrize(
    ("layers", "found"), [("99", ("gpu", True)), ("0", ("cpu", True)), ("0,99", ("gpu", False))]
)
def test_a_table_without_ngl_takes_it_from_the_command(model, layers, found):
    output = Output(["llama-bench", "-m", str(model), "-ngl", layers])
    output.feed(TABLE.encode())
    assert [(result.engine, bool(result.ops_per_item)) for result in output.results()] == [found]


def test_real_rows_without_their_files_have_no_flops_but_take_a_given_count(shared):
    text = (shared / "cases/benchmarks/llama-bench-experts.md").read_text()
    summary = attach(log(), text)
    assert [test.ops_per_s for test in summary.workloads] == [None] * 4
    assert "does not name the model's file" in " ".join(summary.notes)
    summary = attach(log(), text, 7e9)
    assert summary.workload.ops_per_s == pytest.approx(1531.08 * 7e9)
    assert "No FLOPS" not in " ".join(summary.notes)


def test_rows_of_a_sweep_are_named_by_what_differs():
    tests = [("a", 1, False), ("a", 1, True), ("b", 1, True), ("a", 2, True), ("a", 2, True)]
    text = "\n".join(line(f"/m/{name}", n_gen=n, flash_attn=fa, n_threads=6) for name, n, fa in tests)
    assert [result.name.removeprefix("tiny ") for result in parse(text)] == [
        "tg1 model=a fa=0", "tg1 model=a fa=1", "tg1 model=b fa=1", "tg2", "tg2 #2",
    ]  # fmt: skip
    table = "| model | ot | test | t/s |\n| tiny | (a|b)=CPU | tg1 | 9 |\n| tiny | none | tg1 | 9 |"
    assert [result.name for result in parse(table)] == ["tiny tg1 ot=(a|b)=CPU", "tiny tg1 ot=none"]


@pytest.mark.parametrize("form", ["md", "csv", "json", "jsonl"])
def test_a_test_ends_when_its_line_arrives(monkeypatch, form):
    text = llama(form)
    cut = text.rindex("}", 0, text.rindex("{")) + 1 if form == "json" else text.rstrip().rindex("\n") + 1
    with monkeypatch.context() as patch:
        patch.setattr("time.time", iter([100, 120, 140]).__next__)
        output = Output(["chrt", "-r", "9", "./llama-bench", "-r", "3"])
        for chunk in (text[:cut], text[cut:]):
            output.feed(chunk.encode())
    sections = [result.section for result in output.results()]
    assert [(each.length_s, each.earliest_end, each.latest_end) for each in sections] == [
        (6, 120, 120),
        (12, 140, 140),
    ]


def test_lines_that_were_held_back_time_nothing():
    results = llama_bench.parse(llama("md"), Origin(started=100, arrivals=[200] * 5))
    assert [result.section for result in results] == [None, None]
    assert "did not arrive" in results[0].notes[0]


def test_at_a_depth_only_the_last_repetition_is_timed():
    text = line("", n_gen=18, n_depth=64, samples_ns=[2e9] * 5)
    assert llama_bench.parse(text, Origin(arrivals=[60]))[0].section.length_s == 2
    assert parse(text)[0].section is None


def test_saved_output_of_a_delayed_run_gives_only_energy_that_is_sure():
    """The tests sleep for 3 s, and on the CPU nothing shows when they end."""
    first, second = (
        llama_tests(NOON + timedelta(seconds=shift))[1] | {"backends": "CPU"} for shift in (0, 16)
    )
    timeline = log((16.9, 29, 20), (32.1, 44.2, 20))
    summary = attach(timeline, json.dumps([first, second]))
    assert [test.power_w for test in summary.workloads] == [20, 20]
    assert "sure to be running" in " ".join(summary.notes)
    summary = attach(timeline, json.dumps([first]))
    assert (summary.workload.items_per_s, summary.workload.energy_per_item_j) == (32, None)
    assert "'jettop run' times each test" in " ".join(summary.notes)
