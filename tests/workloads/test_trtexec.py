import json

import pytest

from jettop import JettopError
from jettop.model.work import Latency
from jettop.workloads.benchmarks.output import read_benchmark
from tests.analysis.timelines import words
from tests.sources.recording import helpers
from tests.workloads.outputs import log, parse, trtexec, trtexec_7

HINT = "TF32 is enabled by default. Add --noTF32 flag"
OVERRIDE = "NVIDIA_TF32_OVERRIDE=0 but BuilderFlag::kTF32 is set. Disabling TF32."
PICKED = "[TRT] (Sparsity) TRT inference plan picked sparse implementation for layers:"
CHOSE = "[V] [TRT] (Sparsity) Chose {} layer(s) using sparse tactics:"
DLA, GPU = (f"[TRT] ---------- Layers Running on {engine} ----------" for engine in ("DLA", "GPU"))
DLA_7, GPU_7 = (f"[TRT] --------------- Layers running on {engine}: " for engine in ("DLA", "GPU"))
BUILD = trtexec().partition("Starting")[0] + "\n"


def notes(result):
    return " ".join(result.notes)


@pytest.mark.parametrize(
    ("flags", "changes", "precision"),
    [
        ("", {"Precision": "FP32"}, "tf32"),
        ("--noTF32", {"Precision": "FP32"}, "fp32"),
        ("", {"Precision": "FP32", "Compute_Capability": "7.2"}, "fp32"),
        ("--best", {"Precision": "FP32+FP16+BF16+INT8+FP8+INT4"}, "int8"),
        ("--best", {"Precision": "FP32+FP16+INT8", "Compute_Capability": "5.3"}, "fp16"),
        ("--fp8", {"Precision": "FP32+FP16+FP8", "Compute_Capability": "11.0"}, "fp8"),
        ("--loadEngine=a.plan", {"Precision": "FP32", "Load_engine": "a.plan"}, None),
        ("--loadEngine=a.plan --fp16", {"Load_engine": "a.plan"}, None),
        ("", {"Precision": "FP32", "built": [HINT]}, "tf32"),
        ("", {"Precision": "FP32", "built": [f"[TRT] {OVERRIDE}"]}, "fp32"),
        ("--fp16", {"Precision": "FP32+FP16 (obey precision constraints)"}, "fp16"),
        ("--useDLACore=0", {"Precision": "FP32", "DLACore": "0"}, "fp16"),
        ("--useDLACore=0 --int8", {"Precision": "FP32+INT8", "DLACore": "0"}, "int8"),
        ("--stronglyTyped", {"Precision": "Strongly Typed"}, None),
    ],
)
def test_precision(flags, changes, precision):
    assert parse(trtexec(flags, **changes))[0].precision == precision


@pytest.mark.parametrize(
    ("changes", "batch"),
    [
        ({"shape": "8x3x64x64", "scores": "8x10"}, 8),
        ({"shape": "4x128x768", "scores": "4x2"}, 4),
        ({"shape": "3x64x64", "scores": "10"}, 1),
        ({"shape": "6x128", "scores": "768x2"}, 6),
        ({"shape": "6x3x64x64", "scores": "6x10", "Batch": "1"}, 6),  # loaded, and explicit all the same
        ({"shape": "6x128", "scores": "6x2", "Batch": "1"}, 6),
        ({"shape": "80x128", "scores": "2", "Batch": "1"}, 1),  # loaded, and implicit
        ({"shape": "3x64x64", "scores": "10x1x1", "Batch": "8"}, 1),  # already in the throughput
        ({"shape": "3x64x64", "scores": "3x128x128", "Batch": "8", "Format": "Caffe"}, 1),
        ({"shape": "2x3x64x64", "scores": "2x10", "Batch": "8"}, 2 / 8),  # --batch only inflates the figure
        ({"shape": "2x3x64x64", "Input_inference_shape_": "pixels=4x3x64x64"}, 2),
        ({"Inference_Streams": "4"}, 1),
    ],
)
def test_batch(changes, batch):
    assert parse(trtexec(**changes))[0].items_per_s == 250 * batch


@pytest.mark.parametrize(
    ("shape", "scores", "of_images"),
    [
        ("2x3x64x64", "2x10", True),
        ("2x64x48x3", "2x10", True),
        ("3x64x64", "10", True),  # with an implicit batch
        ("3x64x64", "3x10", False),  # three sequences
        ("2x1x80x300", "2x10", False),  # a spectrogram
        ("2x3x4x4", "2x10", False),
        ("2x3x16x64x64", "2x10", False),  # clips
    ],
)
def test_images_are_told_by_the_shape(shape, scores, of_images):
    assert parse(trtexec(shape=shape, scores=scores))[0].of_images is of_images


@pytest.mark.parametrize(
    ("settings", "qps", "items_per_s", "note"),
    [
        (["Batch: Explicit"], 0, 125, "does not state the batch"),
        (["Batch: 1", "Load engine: a.plan"], 125, 125, "does not state the batch"),
        (["Batch: Explicit", "Input inference shape: in:0=16x3x8x8"], 0, 2000, ""),
        (["Batch: Explicit", "Automatically overriding shape to: 1x3x1x1"], 0, 125, "timed 1x3x1x1"),
        (["Format: Caffe", "Batch: 8"], 1000, 1000, ""),
        (["Batch: Explicit", "Streams: 2"], 0, 125, "2 streams"),
    ],
)
def test_version_7(settings, qps, items_per_s, note):
    (result,) = parse(trtexec_7(*settings, qps=qps))
    assert result.items_per_s == pytest.approx(items_per_s)
    assert result.section.length_s == 4
    assert note in notes(result) if note else result.batch == items_per_s / 125


@pytest.mark.parametrize(
    ("changes", "sparse", "note"),
    [
        ({}, True, "--verbose"),
        ({"built": [PICKED]}, False, "no sparse layer"),
        ({"built": [f"{PICKED} Conv_3"]}, True, ""),
        ({"built": [CHOSE.format(0)]}, False, "no sparse layer"),
        ({"built": [CHOSE.format(0), CHOSE.format(10)]}, True, ""),
        ({"Load_engine": "a.plan"}, False, ""),
    ],
)
def test_the_peak_is_sparse_unless_no_layer_is(changes, sparse, note):
    (result,) = parse(trtexec(Sparsity="Enabled", **changes).replace("\n", "\r\n"))
    assert result.sparse is sparse
    assert note in notes(result) if note else not result.notes


@pytest.mark.parametrize(
    ("built", "engine"),
    [
        ([], "dla"),
        ([DLA, "[TRT] [DlaLayer] {ForeignNode[Conv_0]}", GPU, "[TRT] [GpuLayer] Softmax"], "dla"),
        ([DLA, GPU, "[TRT] [GpuLayer] Conv_0"], "gpu"),
        ([DLA, GPU, "[TRT] Calibrated", DLA, "[TRT] [DlaLayer] {ForeignNode[Conv_0]}", GPU], "dla"),
        ([DLA_7, "[TRT] {conv1,relu1}, ", GPU_7, "[TRT] prob, "], "dla"),
        ([DLA_7, "[TRT] ", GPU_7, "[TRT] conv1, "], "gpu"),
    ],
)
def test_work_is_the_dlas_unless_every_layer_fell_back(built, engine):
    (result,) = parse(trtexec("--useDLACore=1 --allowGPUFallback", DLACore="1", built=built))
    assert result.engine == engine
    assert ("fell back" if engine == "dla" else "No layer") in notes(result)


@pytest.mark.parametrize(
    ("flags", "changes"),
    [
        ("--loadEngine=/a/my net.plan --useSpinWait", {"Model": "", "Load_engine": None, "Precision": None}),
        ("--loadEngine=my net.plan", {"Model": "", "Load_engine": None, "Precision": None}),
        ("", {"Model": "other.onnx", "Load_engine": "/a/my net.plan"}),
        ("", {"Model": "", "Prototxt": "/a/my net.prototxt"}),
    ],
)
def test_a_run_is_named_by_the_file_that_it_ran(flags, changes):
    assert parse(trtexec(flags, **changes))[0].name == "my net"


@pytest.mark.parametrize(
    ("text", "latency"),
    [
        (trtexec(), Latency(0.004, 0.005, 0.008)),
        (trtexec().replace("percentile(95%) = 5 ms, ", ""), Latency(0.004, None, 0.008)),
        (trtexec().replace("(99%) = 8", "(99.9%) = 8"), Latency(0.004, 0.005, None)),
        (trtexec().replace("] Latency", "] "), None),
        (trtexec_7(), Latency(0.007, None, 9 / 1000)),
        (trtexec_7().replace("99%", "95%"), Latency(0.007, 9 / 1000, None)),
    ],
    ids=["all", "older", "another", "none", "7", "7 with another"],
)
def test_latency(text, latency):
    assert parse(text)[0].latency_s == latency


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (BUILD, "cut short"),
        (BUILD + "[E] [TRT] Out of memory\n[E] Set up failed\n&&&& FAILED", r"failed \(Out of memory\)"),
        (BUILD + "&&&& FAILED", "it failed$"),
        (BUILD.replace("--fp16", "--skipInference") + "&&&& PASSED", "leave out --skipInference"),
        (BUILD + "The e2e network timing is not reported\n&&&& PASSED", "add --separateProfileRun"),
        (trtexec_7("[E] [TRT] Parameter check failed at: engine.cpp::enqueue::387", qps=90000), "failed"),
    ],
    ids=["cut", "error", "silent", "skipped", "profiled", "timed its errors"],
)
def test_a_run_without_a_rate_says_why(text, reason):
    with pytest.raises(JettopError, match=reason):
        parse(text)


def test_a_failed_run_among_others_is_named():
    (result,) = parse(f"{BUILD}&&&& FAILED\n{trtexec()}")
    assert result.notes == ("Another run gave no throughput: it failed.",)


@pytest.fixture
def run(jettop, board, tmp_path):
    """The report of `jettop run` on a trtexec that prints a file."""

    def run(output, *options):
        program = tmp_path / "trtexec"
        program.write_text(f"#!/bin/sh\ncat '{output}'\n")
        program.chmod(0o755)
        done = jettop("run", "--root", board, "--report", tmp_path / "report.json", *options, program)
        return json.loads((tmp_path / "report.json").read_text()), words(done.stderr)

    return run


def test_latency_survives_a_recording(run, tmp_path):
    (tmp_path / "output").write_text(trtexec())
    run(tmp_path / "output", "--record", tmp_path / "run.jettop")
    recorded = helpers.parse((tmp_path / "run.jettop").read_bytes())
    assert {workload.latency_s for workload in recorded.work.workloads} == {Latency(0.004, 0.005, 0.008)}


@pytest.mark.parametrize(
    ("case", "samples", "ops", "expected", "share"),
    [
        ("8-loaded-batch-10", None, "1G", {"items_per_s": 409.97, "name": "detector"}, None),
        ("7-zero-qps", None, "1G", {"items_per_s": 100, "precision": "fp16"}, None),
        ("10-tf32-hint", "resnet18_fp32_maxn", "3.63G", {"precision": "tf32"}, 0.28),
        ("10-nothing-sparse", "resnet50_fp16_maxn", "8.18G", {"precision": "fp16"}, 0.26),
        ("10-dla", "resnet50_fp16_maxn", "8.18G", {"engine": "dla", "items_per_s": 533.615}, None),
    ],
)
def test_real_output(jettop, run, shared, tmp_path, case, samples, ops, expected, share):
    output = shared / "cases" / "benchmarks" / f"trtexec-{case}.txt"
    if samples:
        path = shared / "workloads" / f"{samples}.tegrastats.log"
    else:
        path = helpers.record(tmp_path / "log.jettop", log(stamped=False, length_s=3))
    options = ["--workload", output, "--ops-per-item", ops, "--device", "orin-nano-8gb-super", "--json"]
    summary = json.loads(jettop("summary", path, *options).stdout)
    for report in summary, run(output, "--ops-per-item", ops)[0]:
        assert {key: report["workload"][key] for key in expected} == pytest.approx(expected)
        assert ("flops.measured" in report["ladder"]) == (case != "10-dla")
    assert (summary["workload"]["energy_per_item_j"] is not None) == bool(samples)
    if share:
        ladder = summary["ladder"]
        assert ladder["flops.measured"] / ladder["flops.rated"] == pytest.approx(share, abs=0.005)


def test_real_output_of_a_profile_names_the_remedy(jettop, run, shared):
    output = shared / "cases" / "benchmarks" / "trtexec-8-dump-profile.txt"
    samples = shared / "workloads" / "resnet18_fp32_maxn.tegrastats.log"
    assert "--separateProfileRun" in jettop("summary", samples, "--workload", output, status=1).stderr
    report, printed = run(output)
    assert "workload" not in report
    assert "--separateProfileRun" in printed


def test_real_latency(shared):
    (result,) = read_benchmark(shared / "workloads" / "resnet18_fp32_maxn.trtexec.log")
    latency = result.latency_s
    assert (latency.p50, latency.p95, latency.p99) == pytest.approx((1.5918e-3, 1.59961e-3, 1.60303e-3))
