"""The phases as they appear in a summary's document."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from jettop.analysis.energy import above_idle_j
from jettop.analysis.phases.results import Phases
from jettop.model.arithmetic import Values, positive
from jettop.model.timeline import SIGNIFICANT_DIGITS
from jettop.model.work import WorkloadResult


def entries(phases: Phases, workload: WorkloadResult | None, idle_w: float | None) -> list[dict[str, Any]]:
    power = phases.power
    columns = {
        "name": phases.names,
        "start_s": phases.edges_s[0].round(6).tolist(),
        "duration_s": phases.duration_s.round(6).tolist(),
        "covered_s": power.seconds.round(6).tolist(),
        "rough": phases.rough.tolist(),
        "energy_j": _listed(power.mean * power.seconds),
    }
    if idle_w is not None:
        columns["energy_above_idle_j"] = _listed(above_idle_j(idle_w, power.mean, power.seconds))
        each_j = above_idle_j(idle_w, power.mean, phases.duration_s / positive(phases.amounts[0]))
        columns["energy_above_idle_per_item_j"] = _listed(each_j)
    metrics: list[dict[str, Any]] = [{} for _ in phases.names]
    listed = _listed(np.array([levels[:3] for levels in phases.metrics.values()]))
    for name, figures in zip(phases.metrics, listed, strict=True):
        for own, low, mean, high in zip(metrics, *figures, strict=True):
            if mean is not None:
                own[name] = {"min": low, "mean": mean, "max": high}
    return _rows(columns | {"metrics": metrics, "workload": _workloads(phases, workload)})


def _workloads(phases: Phases, whole: WorkloadResult | None) -> list[dict[str, Any] | None]:
    """Each has the labels of the whole, and its own figures. A phase without work has none."""
    has_work = (phases.amounts > 0).any(0)
    if whole is None or not has_work.any():
        return [None] * len(has_work)
    (items, ops, prompt_tokens, gigabytes), seconds = phases.amounts, phases.duration_s
    figures = {
        "items": items,
        "ops": ops,
        "prompt_tokens": prompt_tokens,
        "items_per_s": items / positive(seconds),
        "ops_per_s": ops / positive(seconds),
        "bandwidth_gb_s": gigabytes / positive(seconds),
        "energy_per_item_j": phases.power.mean * seconds / positive(items),
        "duration_s": seconds,
        "power_w": phases.power.mean,
    }
    labels = msgspec.json.decode(msgspec.json.encode(whole)) | {"latency_s": None}
    known = _rows({key: _listed(values) for key, values in figures.items() if labels[key] is not None})
    return [labels | own if worked else None for own, worked in zip(known, has_work.tolist(), strict=True)]


def _rows(columns: dict[str, Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _listed(values: Values) -> list[Any]:
    """Rounded to the digits that readings have, with None for NaN."""
    decimals = SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(np.fmax(abs(values), 1e-15)))
    up, down = 10 ** decimals.clip(min=0), 10 ** -decimals.clip(max=0)
    rounded = np.round(values * up / down) / up * down
    return list(np.where(np.isfinite(rounded), rounded, np.array(None)).tolist())
