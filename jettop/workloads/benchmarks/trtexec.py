"""The output of TensorRT's trtexec, from version 7."""

import re
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import PurePosixPath

from jettop.model.errors import JettopError
from jettop.model.units import Precision, printable
from jettop.model.work import Latency
from jettop.probe.labels import is_images
from jettop.workloads.benchmarks.result import Result, Section

_BANNER = "&&&& RUNNING TensorRT.trtexec"
_NUMBER = r"(\d{1,12}(?:\.\d{1,12})?(?:e[-+]0\d)?)"
_THROUGHPUT = rf"[Tt]hroughput: {_NUMBER} qps"
_STAMP = r"\[(\d\d/\d\d/\d{4}-\d\d:\d\d:\d\d)\] \[I\] "
_SHAPE = r"(\d{1,9}(?:x\d{1,9}){0,8})"
_OVERRIDDEN_SHAPE = rf"overriding shape to: {_SHAPE}"
_REPORTING_S = 0.25  # from the last inference to the line that reports it
# Fastest first, each with the compute capability from which the GPU has a unit for it.
_PRECISIONS: dict[Precision, float] = {"fp8": 8.9, "int8": 7.0, "fp16": 5.3, "bf16": 8.0}
_AMPERE = 8.0


def recognises(text: str) -> bool:
    return _BANNER in text or bool(re.search(_THROUGHPUT, text))


def parse(text: str) -> list[Result]:
    """A result for each run that got as far as its throughput."""
    runs = [run for run in re.split(f"(?={re.escape(_BANNER)})", text) if recognises(run)]
    outcomes = [(run, _parse_run(run)) for run in runs]
    results = [result for _, result in outcomes if result]
    reasons = list(dict.fromkeys(_why_no_rate(run) for run, result in outcomes if not result))
    if not results:
        raise JettopError(f"trtexec gave no throughput: {reasons[-1]}")
    left_out = [f"Another run gave no throughput: {reason}." for reason in reasons[:3]]
    return [replace(results[0], notes=(*results[0].notes, *left_out)), *results[1:]]


def _why_no_rate(text: str) -> str:
    if "e2e network timing is not reported" in text:
        return "it reports none while it profiles layers; add --separateProfileRun"
    if "&&&& FAILED" in text or _enqueue_failed(text):
        error = _find(r"\[E\] (?:\[TRT\] )?(\S.{0,199})", text)
        return f"it failed ({printable(error.strip())})" if error else "it failed"
    if flag := _find(r" (--skipInference|--buildOnly|--timeDeserialize)\b", _command(text)):
        return f"it ran no inference; leave out {flag}"
    return "it ran no inference" if "&&&& PASSED" in text else "its output is cut short"


def _enqueue_failed(text: str) -> bool:
    """Version 7 goes on to time the calls that failed, and passes."""
    return bool(re.search(r"\[E\] .{0,200}::enqueue", text))


def _parse_run(text: str) -> Result | None:
    queries_per_s = _queries_per_s(text)
    if not queries_per_s or _enqueue_failed(text):
        return None
    # A loaded engine ignores the build options. Up to version 8 they are printed all the same.
    loaded = _setting("Load engine", text) or _find(r" --loadEngine=(.+?)(?= --|$)", _command(text))
    wanted_dla = _setting("DLACore", text)[:1].isdigit()
    on_dla = wanted_dla and not _all_layers_fell_back(text)
    precision = None if loaded else _precision(text, wanted_dla)
    sparsity_allowed = not loaded and _setting("Sparsity", text) in ("Enabled", "Forced")
    picked_sparse = _picked_sparse_layers(text) if sparsity_allowed else False
    batch, section, overridden = _batch(text), _section(text), _find(_OVERRIDDEN_SHAPE, text)
    streams = int(_find(r"\] (?:Inference )?Streams: (\d{1,4})", text) or 1)
    sms = _find(r"\] SMs: ([1-9]\d{0,3})\b", text)
    notes = {
        "The output does not state the batch, so each query counts as one item.": batch is None,
        f"Without --shapes, trtexec set open dimensions to 1, and timed {overridden}.": overridden,
        f"The rate is that of {streams} streams together, which slow each other's queries.": streams > 1,
        "TensorRT runs FP32 on TF32 tensor cores, unless given --noTF32.": precision == "tf32",
        "TensorRT picked no sparse layer, so the peak is dense.": sparsity_allowed and picked_sparse is False,
        "The peak is sparse; with --verbose, trtexec says whether any layer is.": picked_sparse is None,
        "No layer could run on the DLA, so this is the GPU's work.": wanted_dla and not on_dla,
        "The rate includes any layers that fell back to the GPU.": on_dla and _may_fall_back(text),
        "The output does not say when it was timed, so there is no energy per item.": not section,
    }
    return Result(
        name=PurePosixPath(loaded or _setting("Model", text) or _setting("Prototxt", text) or "trtexec").stem,
        items_per_s=queries_per_s * (batch or 1),
        precision=precision,
        section=section,
        sparse=picked_sparse is not False,
        engine="dla" if on_dla else "gpu",
        of_images=_has_images(text, batch),
        batch=batch,
        sm_count=int(sms) if sms else None,
        latency_s=_latency(text),
        notes=tuple(note for note, applies in notes.items() if applies),
    )


def _queries_per_s(text: str) -> float:
    """Runs of the engine in a second, over all streams. The throughput is this times `--batch`."""
    if throughput := _number(_THROUGHPUT, text):
        return throughput / (_stated_batch(text) or 1)
    # Version 7 multiplies by 0 for an explicit batch, but the sum and the mean of its times give the count.
    gpu = text.partition("] GPU Compute")[2]
    total_s, mean_ms = _number(rf"total compute time: {_NUMBER} s", gpu), _number(rf"mean: {_NUMBER} ms", gpu)
    wall_s = _number(rf"walltime: {_NUMBER} s", text)
    return total_s / (mean_ms / 1000) / wall_s if mean_ms and wall_s else 0.0


def _stated_batch(text: str) -> int:
    """`--batch` or its default of 1, and 0 where trtexec knows that the batch is a dimension of the input."""
    return int(_find(r"\] Batch: (\d{1,9})", text) or 0)


def _batch(text: str) -> int | None:
    """Items in a query. Before version 10, trtexec takes any loaded engine's batch to be implicit."""
    stated = _stated_batch(text)
    if stated and _setting("Format", text) in ("Caffe", "UFF"):
        return stated
    if not (sizes := _first_input(text)):
        return stated if stated > 1 else None
    outputs = list(map(int, re.findall(r"[Oo]utput binding for .{1,200} with dimensions (\d{1,9})", text)))
    carried_through = not outputs or sizes[0] in outputs  # not so where one image of 3x224x224 gives 1000
    batched = len(sizes) > 3 or (len(sizes) > 1 and carried_through) or (len(sizes) == 2 and not stated)
    return max(1, sizes[0] if batched else stated)


def _first_input(text: str) -> list[int]:
    shape = (
        _find(rf"[Ii]nput binding for .{{1,200}} with dimensions {_SHAPE}", text)
        or _find(rf"Input inference shape.{{0,200}}={_SHAPE}", text)
        or _find(_OVERRIDDEN_SHAPE, text)
    )
    return list(map(int, shape.split("x"))) if shape else []


def _has_images(text: str, batch: int | None) -> bool:
    sizes = _first_input(text)
    return is_images(sizes if sizes[:1] == [batch] else [1, *sizes])  # an implicit batch is no dimension


def _precision(text: str, wanted_dla: bool) -> Precision | None:
    """The fastest that the builder was allowed, since no layer can beat that one's peak."""
    allowed = _setting("Precision", text).partition(" ")[0].lower().split("+")
    if wanted_dla and "fp32" in allowed:
        allowed.append("fp16")  # a DLA has no FP32, so trtexec turns this on without saying so
    capability = float(_find(rf"Compute Capability: {_NUMBER}", text) or "nan")
    for name, since in _PRECISIONS.items():
        if name in allowed and not capability < since:
            return name
    if "fp32" not in allowed:  # as for a strongly typed engine
        return None
    without_tf32 = "--noTF32" in _command(text).split() or "Disabling TF32" in text
    return "tf32" if capability >= _AMPERE and not without_tf32 else "fp32"


def _picked_sparse_layers(text: str) -> bool | None:
    """None where the builder does not say. Of several passes, the last one makes the engine."""
    picks = re.findall(r"\(Sparsity\) (?:Chose (\d+)|.{0,40}picked sparse .{0,40}layers: *(\S?))", text)
    if not picks:
        return None
    count, first_name = picks[-1]
    return bool(count.strip("0") or first_name)


def _all_layers_fell_back(text: str) -> bool:
    """Whether the builder's last list of the DLA's layers is empty. Version 7 gives that a blank line."""
    _, *lists = re.split(r"Layers [Rr]unning on DLA", text)
    return bool(lists and re.match(r".*\n(?:.*\[TRT\]\s*\n)?.*Layers [Rr]unning on GPU", lists[-1][:500]))


def _may_fall_back(text: str) -> bool:
    return "fallback" in _setting("DLACore", text) or "--allowGPUFallback" in _command(text)


def _latency(text: str) -> Latency | None:
    """Of one query, with its copies to and from the GPU. `--percentile` chooses which are stated."""
    if line := _find(r"\] Latency: (min = .*)", text):
        patterns = [rf"median = {_NUMBER} ms", *(rf"\({rank}%\) = {_NUMBER} ms" for rank in (95, 99))]
    else:  # version 7 has a line for each figure, and the same lines again for the GPU alone
        patterns = [
            rf"median: {_NUMBER} ms \(end",
            *(rf": {_NUMBER} ms at {rank}% \(end" for rank in (95, 99)),
        ]
    seconds = [_number(pattern, line or text) / 1000 or None for pattern in patterns]
    return Latency(*seconds) if any(seconds) else None


def _section(text: str) -> Section | None:
    length_s = _number(rf"Timing trace has \d+ queries over {_NUMBER} s", text)
    reported = _moment(_find(rf"{_STAMP}Timing trace has", text))
    if not length_s or reported is None:
        return None
    earliest, latest = reported - _REPORTING_S, reported + 1
    if (started := _moment(_find(rf"{_STAMP}Starting inference", text))) is not None:
        warm_up_s = _number(rf"Warmup completed \d+ queries over {_NUMBER} ms", text) / 1000
        earliest = min(latest, max(earliest, started + warm_up_s + length_s))
    return Section(length_s, earliest, (earliest + latest) / 2, latest, in_utc=False)


def _moment(stamp: str | None) -> float | None:
    try:
        return datetime.strptime(stamp or "", "%m/%d/%Y-%H:%M:%S").replace(tzinfo=timezone.utc).timestamp()
    except ValueError:
        return None


def _command(text: str) -> str:
    """The command line, from the first or last line. Other lines name flags too, as advice."""
    return (_find(r"&&&& [A-Z]+ TensorRT\.trtexec[^#\n]{0,80}#(.*)", text) or "").rstrip()


def _setting(name: str, text: str) -> str:
    return (_find(rf"\] {name}:(.*)", text) or "").strip()


def _number(pattern: str, text: str) -> float:
    return float(_find(pattern, text) or 0)


def _find(pattern: str, text: str) -> str | None:
    match = re.search(pattern, text)
    return match[1] if match else None
