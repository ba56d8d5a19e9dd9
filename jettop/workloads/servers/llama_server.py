"""Reads llama.cpp's llama-server, and counts its work from the model's file."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from time import monotonic

import msgspec

from jettop.model.errors import JettopError
from jettop.model.units import printable
from jettop.model.work import Workload
from jettop.workloads.gguf.costs import Model
from jettop.workloads.gguf.header import Header, read_header
from jettop.workloads.servers.machine import Machine, StatusError
from jettop.workloads.servers.processes import LLAMA_SERVER, Process
from jettop.workloads.servers.server import (
    LONGEST_NAME,
    MALFORMED,
    Integer,
    NoCountsError,
    Progress,
    decoded,
    totals_reader,
)
from jettop.workloads.servers.slots import Ledger, Metrics, Slot, Tally, tokens_in

_TURNED_OFF = 501
_MOST_SLOTS = 1024
_FIRST_REST_S = 0.25
_totals = totals_reader("llamacpp:", *Metrics._fields)


class Props(msgspec.Struct):
    """The reply to /props, which does not wake the server."""

    total_slots: int = 0
    role: str = ""
    model_path: str = ""
    is_sleeping: bool = False
    modalities: dict[str, bool] = {}


class _Meta(msgspec.Struct):
    n_params: Integer = 0
    size: Integer = 0


class _Listed(msgspec.Struct):
    meta: _Meta | None = None


class _Models(msgspec.Struct):
    data: list[_Listed]


class LlamaServer:
    """One llama-server. Without its `process`, nothing tells whether it sleeps when it is left alone."""

    _NAME = LLAMA_SERVER
    _NO_METRICS = "llama-server has no --metrics, so short requests can be missed"
    _ON_THE_CPU = (
        "llama-server runs on the CPU, and is read only while the GPU is busy; use a CUDA build, with -ngl 99"
    )
    _SPLIT = "part of the model runs on the CPU; start llama-server with -ngl 99 alone"
    _SPECULATIVE = "speculative decoding does an unknown amount of work for a token"

    def __init__(self, machine: Machine, url: str, process: Process | None, is_new: bool) -> None:
        self._machine, self._url = machine, url
        self._process: Process | None = None
        self._has_baseline = is_new  # if not, the ledger's next tally is work from before we came
        self._ledger = Ledger()
        self._props: Props | None = None  # of which the workload was last described
        self._turned_off: set[str] = set()
        self._model: Model | None = None
        self._has_ops = False
        self._step_s: float | None = None
        self._rest_s = self._rests_until = 0.0
        self.workload, self.note = Workload(self._NAME, unit="tokens"), ""
        self.set_process(process)

    def set_process(self, process: Process | None) -> None:
        """The process behind an address may be found only after the first readings."""
        process = process if process and process.program == LLAMA_SERVER else None
        if process != self._process:
            self._process, self._props, self._rests_until = process, None, 0.0

    @property
    def _options(self) -> Mapping[str, str]:
        return self._process.options if self._process else {}

    def read(self, *, final: bool) -> Progress | None:
        if self._options.get("sleep", "-1") != "-1":
            raise NoCountsError(
                "llama-server is not read, as that would keep it awake; leave out --sleep-idle-seconds"
            )
        props = self._props if self._props and self._process else decoded(self._get("/props"), Props)
        if props.role == "router":  # its children are servers of their own, and asking it would load models
            if self._process and self._process.url:
                return Progress(working=False)
            raise NoCountsError(
                "llama-server is a router; give --server the address of the model's own server"
            )
        if props.is_sleeping:
            self._rest_s = self._rests_until = 0.0
            return Progress(working=False)
        if monotonic() < self._rests_until and not final:
            return None
        slots, metrics = self._look()
        if self._ledger.has_restarted(slots, metrics):
            self._ledger, self._props, self._turned_off = Ledger(), None, set()
            slots, metrics = self._look()
        if props != self._props:
            self._describe(props, slots)
        before = self._ledger.metrics
        tally = self._ledger.tally(slots, metrics)
        working = any(slot.is_processing for slot in slots) or bool(metrics and metrics.requests_processing)
        if self._process is None:  # ever longer rests let it fall asleep
            self._rest_s = 0.0 if working or tally.generated else max(_FIRST_REST_S, 2 * self._rest_s)
            self._rests_until = monotonic() + self._rest_s
        had_baseline, self._has_baseline = self._has_baseline, True
        if not (had_baseline and (tally.prompts or tally.generated)):
            return Progress(working)
        return self._progress(working, tally, metrics and metrics.since(before))

    def _get(self, path: str) -> bytes:
        return self._machine.request(self._url + path)

    def _optional(self, path: str) -> bytes | None:
        try:
            return None if path in self._turned_off else self._get(path)
        except StatusError as error:
            if error.status != _TURNED_OFF:
                raise
            self._turned_off.add(path)
            return None

    def _metrics(self) -> Metrics | None:
        if (reply := self._optional("/metrics")) is None:
            return None
        if not {"prompt_tokens_total", "tokens_predicted_total"} <= (totals := _totals(reply)).keys():
            raise OSError(MALFORMED)
        return Metrics(**{name: round(value, 3 * ("seconds" in name)) for name, value in totals.items()})

    def _look(self) -> tuple[list[Slot], Metrics | None]:
        """A prompt that ends between the two replies would be in the slots, and not yet in the metrics."""
        metrics = self._metrics()
        for tries_left in (2, 1, 0):
            reply = self._optional("/slots")
            if reply is None and metrics is None:
                self._turned_off.clear()
                raise NoCountsError("llama-server gives no counts with --no-slots; start it with --metrics")
            if len(slots := [] if reply is None else decoded(reply, list[Slot])) > _MOST_SLOTS:
                raise OSError(MALFORMED)
            later = self._metrics() if tries_left and metrics and self._ledger.begun(slots) else None
            if not (later and metrics) or later.prompt_tokens_total == metrics.prompt_tokens_total:
                break
            metrics = later
        return slots, metrics

    def _describe(self, props: Props, slots: list[Slot]) -> None:
        """Names the work, and settles what can be counted of it."""
        try:
            model, why = self._model_at(props.model_path), ""
        except JettopError as error:
            model, why = None, str(error)
        name = printable(self._name_of(model, props.model_path)[:LONGEST_NAME])
        if model and any(slot.speculative for slot in slots):
            model, why = None, self._SPECULATIVE
        on_cpu, is_split = self._placement(model)
        if model and is_split and not on_cpu:
            why = self._SPLIT
        self._model, self._has_ops, self._props = model, not why, props
        self.note = f"{name} has no FLOPS, as {why}" if why else self._ON_THE_CPU * on_cpu
        self.workload = Workload(
            name,
            engine="cpu" if on_cpu else "gpu",
            unit="tokens",
            uncounted=("image and audio encoders",) * (self._has_ops and any(props.modalities.values())),
            missed=self._NO_METRICS * ("/metrics" in self._turned_off),
            weight_bits=model.weight_bits if model else None,
        )

    def _model_at(self, path: str) -> Model:
        model = self._model_of(self._header(path))
        listed = decoded(self._get("/v1/models"), _Models).data
        if not any(each.meta and model.matches(each.meta.n_params, each.meta.size) for each in listed):
            raise JettopError("the file at the model's path is another model")
        return model

    def _model_of(self, header: Header) -> Model:
        return Model.of(header, (self._options.get("cache_k", "f16"), self._options.get("cache_v", "f16")))

    def _name_of(self, model: Model | None, path: str) -> str:
        return model.name if model else os.path.basename(path).removesuffix(".gguf") or self._NAME

    def _placement(self, model: Model | None) -> tuple[bool, bool]:
        """Whether the model runs on the CPU alone, and whether a part of it does."""
        options = self._options
        layers = int(options["gpu_layers"]) if options.get("gpu_layers", "").isdecimal() else -1
        on_cpu = (
            layers == 0 or options.get("device") == "none" or bool(self._process and self._process.shuns_gpu)
        )
        moves_experts = options.get("cpu_experts", "0") != "0"
        return on_cpu, bool(model and model.is_split(layers, moves_experts, "cpu_others" in options))

    def _header(self, path: str) -> Header:
        """The path is the server's, which may have another root and another working folder."""
        if self._process:
            seen_by_it = f"/proc/{self._process.pid}/{'root' if os.path.isabs(path) else 'cwd/'}{path}"
            with suppress(OSError):  # it is another user's
                self._machine.read(seen_by_it, 0, 1)
                path = seen_by_it
        return read_header(path, self._machine.read)

    def _progress(self, working: bool, tally: Tally, change: Metrics | None) -> Progress:
        has_prompts = change is not None or bool(tally.prompts)
        progress = Progress(
            working,
            tokens_in(tally.generated),
            prompt_tokens=tokens_in(tally.prompts) if has_prompts else None,
        )
        if change:
            if change.tokens_predicted_total:
                self._step_s = change.tokens_predicted_seconds_total / change.tokens_predicted_total or None
            generation_s = self._step_s and self._step_s * tally.steps
            progress = progress._replace(prompt_s=change.prompt_seconds_total, generation_s=generation_s)
        if (model := self._model) is None:
            return progress
        costs = [(model.prompt(run.tokens, run.context), run.times) for run in tally.prompts]
        costs += [(model.generation(run.tokens, run.context), run.times) for run in tally.generated]
        ops = sum(cost.ops * times for cost, times in costs)
        read_bytes = tally.steps * model.step_bytes + sum(cost.bytes * times for cost, times in costs)
        return progress._replace(ops=ops if self._has_ops else None, gigabytes=read_bytes / 1e9)
