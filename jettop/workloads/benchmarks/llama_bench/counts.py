"""The operations and bytes of llama-bench's tests, from the files of the models that they ran."""

import os
from dataclasses import replace
from functools import cache
from math import ceil

from jettop.model.errors import JettopError
from jettop.model.units import printable
from jettop.workloads.benchmarks.llama_bench.rows import Row
from jettop.workloads.benchmarks.result import Origin, Result
from jettop.workloads.gguf.costs import Cost, Model
from jettop.workloads.gguf.header import read_header

_UNNAMED = (
    "No FLOPS, as llama-bench's table does not name the model's file. "
    "Use -o json, or 'jettop run' with -m, or give --ops-per-item."
)
_SHARED = "No FLOPS, as part of the model may have run on the CPU. For a count, put all of it on the GPU."
_EXPERTS = "A prompt's bandwidth is a lower bound: it counts only the experts that one token uses."


class Counts:
    def __init__(self, origin: Origin) -> None:
        self._folder = origin.folder
        self._given = [path for paths in origin.option("-m", "--model") for path in paths.split(",")]
        self._model = cache(_model)

    def added_to(self, result: Result, row: Row) -> Result:
        """The result with its counts, or else with why it has none."""
        if not (paths := self._paths(row)):
            return replace(result, why_no_ops=_UNNAMED)
        models = [self._model(path, row.type_k, row.type_v) for path in paths]
        model = next((each for each in models if isinstance(each, Model) and _ran(each, row)), None)
        if model is None:
            why = next((each for each in models if isinstance(each, str)), "")
            if not why or (row.model_filename and any(isinstance(each, Model) for each in models)):
                why = "the model's file differs in size from the one that ran"
            remedy = "give --ops-per-item"
            if self._folder and not any(map(os.path.isfile, paths)):
                remedy = f"put it beside the output, or {remedy}"
            names = printable(row.model_filename or ", ".join(paths))[-200:]
            return replace(result, why_no_ops=f"No FLOPS for {names}, as {why}; {remedy}.")
        if _is_partly_offloaded(model, row):
            return replace(result, why_no_ops=_SHARED, weight_bits=model.weight_bits)
        if not row.tokens:
            return result
        cost = _cost(model, row)
        return replace(
            result,
            ops_per_item=cost.ops / row.tokens,
            bytes_per_item=cost.bytes / row.tokens,
            weight_bits=model.weight_bits,
            notes=result.notes + (_EXPERTS,) * (model.has_experts and row.n_prompt > 1),
        )

    def _paths(self, row: Row) -> list[str]:
        """Saved output may have been moved, or be read from another folder."""
        if not (path := row.model_filename):
            return self._given
        beside = (path, os.path.basename(path)) if self._folder else ()
        return [path, *(os.path.join(self._folder, each) for each in beside)]


def _model(path: str, key_type: str, value_type: str) -> Model | str:
    """The model, or why there is none."""
    try:
        return Model.of(read_header(path), (key_type, value_type))
    except JettopError as error:
        return str(error)


def _ran(model: Model, row: Row) -> bool:
    return model.matches(row.model_n_params, row.model_size, (row.params_rounding, row.size_rounding))


def _is_partly_offloaded(model: Model, row: Row) -> bool:
    """--fit-target does not say what it moved."""
    moves_others = bool(row.no_kv_offload or row.fit_target or row.tensor_buft_overrides != "none")
    return not row.is_on_cpu and model.is_split(row.n_gpu_layers, row.n_cpu_moe > 0, moves_others)


def _cost(model: Model, row: Row) -> Cost:
    """Of one repetition. A prompt is cut into batches, and each of those into the steps that read weights."""
    prompt, depth, batch = row.n_prompt, row.n_depth, row.n_batch or 1
    step = row.n_ubatch or batch
    steps = prompt // batch * ceil(batch / step) + ceil(prompt % batch / step)
    each = prompt / (steps or 1)
    mean_step = model.prompt(each, depth + (prompt - each) / 2)
    generation = model.generation(row.n_gen, depth + prompt)
    return Cost(
        model.prompt(prompt, depth).ops + generation.ops,
        steps * mean_step.bytes + generation.bytes + (steps + row.n_gen) * model.step_bytes,
    )
