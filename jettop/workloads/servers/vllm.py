"""Reads vLLM's metrics: its tokens, and its own estimates of operations and bytes."""

import re
from typing import NamedTuple

from jettop.model.units import printable
from jettop.model.work import Workload
from jettop.workloads.servers.machine import Machine
from jettop.workloads.servers.processes import VLLM
from jettop.workloads.servers.server import LONGEST_NAME, MALFORMED, NoCountsError, Progress, totals_reader

PREFIX = "vllm:"
_FLOPS = "estimated_flops_per_gpu_total"
_ENGINE = re.compile(rb'\nvllm:generation_tokens_total\{[^\n]*?\bmodel_name="((?:[^"\\\n]|\\.){0,1024})')


class _Counters(NamedTuple):
    """The series that only rise, by their own names. An older vLLM lacks some."""

    generation_tokens_total: float = 0.0
    prompt_tokens_total: float = 0.0
    estimated_flops_per_gpu_total: float = 0.0
    estimated_read_bytes_per_gpu_total: float = 0.0
    estimated_write_bytes_per_gpu_total: float = 0.0


_totals = totals_reader(
    PREFIX,
    *_Counters._fields,
    "generation_tokens_created",
    "num_requests_running",
    "prefix_cache_hits_total",
    "prompt_tokens_cached_total",
    "spec_decode_num_drafts_total",
)


class Vllm:
    """One vLLM. Its API server answers from memory, so an engine that sleeps is left alone."""

    def __init__(self, machine: Machine, url: str, is_new: bool) -> None:
        self._machine, self._url = machine, url
        self._start_over()
        self._has_baseline = is_new  # if not, its totals are work from before we came
        self.workload, self.note = Workload(VLLM, unit="tokens"), ""

    def _start_over(self) -> None:
        self._counters, self._computed, self._has_baseline = _Counters(), 0.0, True
        self._created: float | None = None

    def read(self, *, final: bool) -> Progress:
        reply = self._machine.request(f"{self._url}/metrics")
        if PREFIX.encode() not in reply:
            raise NoCountsError("vLLM counts no tokens; start it without --disable-log-stats")
        totals, models = _totals(reply), _ENGINE.findall(b"\n" + reply)
        # Older versions list a counter only once it has moved, but none takes one away.
        if any(self._counters) and not models:
            raise OSError(MALFORMED)
        counters = _Counters(*(totals.get(name, 0.0) for name in _Counters._fields))
        created = totals.get("generation_tokens_created")
        is_behind = any(now < then for now, then in zip(counters, self._counters, strict=True))
        if is_behind or self._created not in (None, created):
            self._start_over()
        change = _Counters(*(now - then for now, then in zip(counters, self._counters, strict=True)))
        # Prompt tokens include those from the cache. Older versions count a hit before its prompt.
        cached = totals.get("prompt_tokens_cached_total", totals.get("prefix_cache_hits_total", 0.0))
        prompt_tokens = max(0.0, counters.prompt_tokens_total - cached - self._computed)
        self._counters, self._created, self._computed = counters, created, self._computed + prompt_tokens
        has_ops = self._describe(totals, models)
        working = bool(totals.get("num_requests_running"))
        had_baseline, self._has_baseline = self._has_baseline, True
        if not had_baseline:
            return Progress(working)
        progress = Progress(working, change.generation_tokens_total, prompt_tokens=prompt_tokens)
        if not has_ops:
            return progress
        moved = change.estimated_read_bytes_per_gpu_total + change.estimated_write_bytes_per_gpu_total
        return progress._replace(ops=change.estimated_flops_per_gpu_total, gigabytes=moved / 1e9)

    def _describe(self, totals: dict[str, float], models: list[bytes]) -> bool:
        """Names the work, and tells whether the estimates count it. `models` has an entry for each engine."""
        path = models[0].decode(errors="replace") if models else ""
        path = re.sub(r"/snapshots/\w+$", "", path.rstrip("/"))  # in Hugging Face's cache
        name = printable(re.split("/|--", path)[-1][:LONGEST_NAME]) or VLLM
        why = ""
        if len(models) > 1:
            why = "vLLM spreads its requests over several GPUs"
        elif _FLOPS not in totals:
            why = "it needs vLLM 0.17 or later, with --enable-mfu-metrics"
        elif not totals[_FLOPS]:  # the series is there without the option too
            why = "vLLM estimates none; start it with --enable-mfu-metrics"
        self.note = f"{name} has no FLOPS, as {why}" if why and any(self._counters) else ""
        drafts = not why and bool(totals.get("spec_decode_num_drafts_total"))
        self.workload = Workload(name, unit="tokens", uncounted=("draft tokens",) * drafts)
        return not why
