"""A summary as a JSON object. Scripts rely on its keys, and tables and gates read nothing else."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import msgspec

if TYPE_CHECKING:  # it loads NumPy, which a gate must not do while a command runs
    from jettop.analysis.summary import Summary

Document = dict[str, Any]


def document(summary: Summary) -> Document:
    from jettop.analysis.phases.entries import entries

    setup, energy = summary.setup, summary.energy
    made: dict[str, Any] = {
        "name": summary.name,
        "simulated": summary.simulated,
        "device": setup.device.id if setup.device else None,
        "device_certain": setup.identity.certain,
        "device_candidates": [device.id for device in setup.identity.candidates],
        "peak_device": setup.spec.id if setup.spec else None,
        "power_modes": list(summary.power_modes),
        "precision": summary.precision,
        "sparse": setup.sparse,
        "started": summary.started.isoformat() if summary.started else None,
        "start_s": summary.start_s,
        "samples": summary.samples,
        "skipped_lines": summary.skipped_lines,
        "duration_s": summary.duration_s,
        "covered_s": summary.covered_s,
        "period_s": summary.period_s,
        "period_assumed": summary.period_assumed,
        "energy_j": energy.joules if energy else None,
        "energy": energy
        and {
            "rails": list(energy.rails),
            "fallback_rails": list(energy.fallback_rails),
            "lower_bound": summary.partial_power,
            "covered_s": energy.seconds,
            "mean_w": energy.mean_w,
        },
        "idle_w": summary.idle_w,
        "energy_above_idle_j": summary.above_idle_j,
        "energy_above_idle_per_item_j": summary.above_idle_per_item_j,
        "ladder": summary.gauge.rungs,
        "bandwidth": summary.gauge.bandwidth and summary.gauge.bandwidth._asdict(),
        "binding_roof": summary.gauge.binding_roof,
        "overshoot": summary.gauge.overshoot,
        "caveats": [caveat.text for caveat in summary.gauge.caveats],
        "verdicts": [verdict._asdict() for verdict in summary.verdicts],
        "events": [
            {key: value for key, value in asdict(event).items() if value is not None}
            | {"timestamp": when and when.isoformat()}
            for event, when in zip(summary.events, summary.event_times, strict=True)
        ],
        "blind_spots": summary.blind_spots,
        "notes": [*summary.notes, *(f"{caveat.text}." for caveat in summary.gauge.caveats if caveat.alarm)],
        "metrics": {name: figures._asdict() for name, figures in summary.metrics.items()},
    }
    if summary.workload:
        made["workload"] = msgspec.to_builtins(summary.workload)
    if len(summary.workloads) > 1:
        made["workloads"] = msgspec.to_builtins(summary.workloads)
    plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(made))  # as a script would read it
    plain["phases"] = entries(summary.phases, summary.workload, summary.idle_w) if summary.phases else []
    return plain
