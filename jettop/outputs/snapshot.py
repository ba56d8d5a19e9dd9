"""One sample, as text for people and as one flat object for scripts."""

from collections.abc import Iterable, Iterator

from rich.text import Text

from jettop.analysis.gauge import Gauge
from jettop.analysis.verdict import Verdict
from jettop.model import facts as fact
from jettop.model.metrics import PARTIAL, TOTAL, describe, in_order, parts
from jettop.model.sample import Sample, wall_time
from jettop.model.timeline import round_float32
from jettop.model.units import counted, format_duration
from jettop.outputs.console import labelled
from jettop.outputs.wording import (
    HEADLINE_ORIGINS,
    bandwidth_words,
    device_words,
    pace_words,
    peak_device_words,
    unit_words,
)

Pieces = Iterator[str]

_MARGIN = 9
_PROCESSES_SHOWN = 5
_RELEASES = (("JetPack", fact.JETPACK), ("L4T", fact.L4T))
_REASONS = {fact.NEEDS_ROOT: "needs root", fact.NEEDS_DEBUGFS: "needs debugfs"}


def flat(sample: Sample, gauge: Gauge, verdict: Verdict | None) -> dict[str, object]:
    """What the figures are for, the time, and then the readings in catalogue order."""
    setup = gauge.setup
    row: dict[str, object] = {
        "device": setup.device and setup.device.id,
        "device_certain": setup.device_certain,
        "peak_device": setup.spec and setup.spec.id,
        "power_mode": setup.mode_name,
        "precision": gauge.precision,
        "workload": gauge.work.name or None,
        "at_least": gauge.at_least,
        "verdict": verdict and verdict.kind,
        "advice": verdict and verdict.advice and str(verdict.advice),
        "time_s": sample.time_s,
    }
    if sample.timestamp is not None:
        when = wall_time(round(sample.timestamp, 3), sample.facts)
        row["timestamp"] = when.isoformat(timespec="milliseconds" if when.microsecond else "seconds")
    return row | {name: round_float32(sample[name]) for name in in_order(sample)}


def render(sample: Sample, gauge: Gauge, verdict: Verdict | None, origin: str = "") -> Text:
    """`origin` says where the sample is from, if not from this machine."""
    board = _Board(sample, gauge)
    sections: dict[str, Iterable[str]] = {
        "Board": board.identity(),
        "Source": [origin],
        "Compute": board.compute(),
        "": board.ladder(),
        "Workload": board.workload(),
        "Verdict": [str(verdict or "")],
        "Advice": [str((verdict and verdict.advice) or "")],
        "Warning": [caveat.text for caveat in gauge.caveats if caveat.alarm],
        "Note": [caveat.text for caveat in gauge.caveats if not caveat.alarm],
        "GPU": board.gpu(),
        "EMC": board.emc(),
        "CPU": board.cpu(),
        "Memory": board.memory(),
        "Power": board.power(),
        "Heat": board.heat(),
        "Fan": board.fans(),
        "Engines": board.engines(),
        "GPU use": board.processes(),
    }
    lines = (
        labelled(Text.assemble((label.ljust(_MARGIN), "bold")), pieces, joiner=" · ")
        for label, pieces in sections.items()
    )
    return Text("\n").join(filter(None, lines))


class _Board:
    """The phrases of each section. Those that are empty are left out."""

    def __init__(self, sample: Sample, gauge: Gauge) -> None:
        self._sample, self._facts, self._gauge, self._setup = sample, sample.facts, gauge, gauge.setup

    def identity(self) -> Pieces:
        facts = self._facts
        yield device_words(self._setup)
        yield "" if self._setup.device else facts.get(fact.MODEL, "")
        yield self._setup.mode_name or ""
        if facts.get(fact.CLOCKS_LOCKED) == "yes":
            yield "clocks locked"
        yield from (f"{label} {facts[name]}" for label, name in _RELEASES if name in facts)
        if fact.BOOTED in facts and self._sample.timestamp:
            yield f"up {format_duration(self._sample.timestamp - float(facts[fact.BOOTED]))}"

    def compute(self) -> Pieces:
        gauge, setup = self._gauge, self._setup
        if gauge.headline:
            yield f"Achieved {gauge.format(gauge.headline)} {HEADLINE_ORIGINS[gauge.headline]}"
        if setup.unit:
            yield unit_words(setup)
        else:
            yield f"no known {setup.precision} rate" if setup.spec else "give the gauge a spec with --device"

    def ladder(self) -> Pieces:
        gauge = self._gauge
        yield from (f"{describe(n).label} {gauge.format(n)}" for n in gauge.rungs if n != gauge.headline)
        if self._setup.unit:
            yield peak_device_words(self._setup)

    def workload(self) -> Pieces:
        yield self._gauge.work.name
        yield from pace_words(self._gauge, self._sample)
        yield bandwidth_words(self._gauge)

    def gpu(self) -> Pieces:
        yield self._say("{} busy", "gpu.load_pct") or "load not reported"
        yield "rail-gated" if self._sample.get("gpu.on") == 0 else self._say("{}", "gpu.clock_mhz")
        yield self._say("cap {}", "gpu.cap_mhz")
        if "gpu.sm_count" in self._sample:
            yield counted(self._sample["gpu.sm_count"], "SM")

    def emc(self) -> Pieces:
        yield self._say("{}", "emc.bandwidth_gb_s")
        yield self._say("{} of the mode's cap", "emc.of_cap_pct")
        yield self._say("{} busy", "emc.load_pct") or self._why("emc.load_pct", "load") or "load not reported"
        yield self._say("{}", "emc.clock_mhz") or self._why("emc.clock_mhz", "clock")
        yield self._say("cap {}", "emc.cap_mhz")

    def cpu(self) -> Pieces:
        sample = self._sample
        yield self._say("{} busy", "cpu.load_pct")
        yield self._say("busiest core {}", "cpu.busiest_pct")
        if cores := [sample[name] for name in parts("cpu.{cpu}.on", sample).values()]:
            yield f"{sum(cores):.0f} of {len(cores)} cores on"
        if clocks := parts("cpu.{cpu}.clock_mhz", sample).values():
            yield self._say("fastest {}", max(clocks, key=sample.__getitem__))

    def memory(self) -> Pieces:
        yield self._say("RAM {} of {}", "ram.used_mib", "ram.total_mib")
        yield self._say("GPU {}", "gpu.memory_mib")
        if self._sample.get("swap.total_mib"):
            yield self._say("swap {} of {}", "swap.used_mib", "swap.total_mib")

    def power(self) -> Pieces:
        yield self._say("{} total", TOTAL)
        yield from self._each("rail.{rail}_w")
        for rail, name in parts("rail.{rail}.headroom_a", self._sample).items():
            spare = self._sample[name]
            gap = f"{describe(name).metric.format(abs(spare))} {'above' if spare < 0 else 'below'}"
            yield self._say(f"{rail.upper()} {gap} its {{}} limit", f"rail.{rail}.limit_a")
        yield self._why("rail", "reading the rails")
        if alarms := self._sample.get("overcurrent.new_count"):
            yield counted(alarms, "new over-current event")

    def heat(self) -> Pieces:
        if self._sample.get("heat.throttling"):
            yield "THROTTLING"
        yield self._say("hottest {}", "heat.hottest_c")
        yield self._say("headroom {}", "heat.headroom_c")
        yield from self._each("temp.{zone}_c")
        yield from self._each("drive.{drive}.temp_c")

    def fans(self) -> Pieces:
        for fan in parts("fan.{fan}.duty_pct", self._sample) | parts("fan.{fan}.rpm", self._sample):
            yield self._at(f"fan.{fan}.duty_pct", f"fan.{fan}.rpm")

    def engines(self) -> Pieces:
        names = parts("engine.{engine}.on", self._sample)
        running = [engine for engine, name in names.items() if self._sample[name]]
        for engine in running:
            figures = self._at(f"engine.{engine}.load_pct", f"engine.{engine}.clock_mhz")
            yield f"{engine.upper()} {figures or 'on'}"
        if off := len(names) - len(running):
            yield f"{off} off"

    def processes(self) -> Pieces:
        processes = self._sample.gpu_processes
        for pid, name, mib in processes[:_PROCESSES_SHOWN]:
            size = "" if mib is None else f" {describe('gpu.memory_mib').metric.format(mib)}"
            yield f"{name} ({pid}){size}"
        if len(processes) > _PROCESSES_SHOWN:
            yield f"{len(processes) - _PROCESSES_SHOWN} more"

    def _say(self, wording: str, *names: str) -> str:
        """Nothing if one of the readings is missing."""
        if not all(name in self._sample for name in names):
            return ""
        precision, partial = self._setup.precision, bool(self._sample.get(PARTIAL))
        return wording.format(
            *(describe(n).metric.format(self._sample[n], precision, partial) for n in names)
        )

    def _each(self, template: str) -> Pieces:
        for part, name in parts(template, self._sample).items():
            yield self._say(f"{part.upper()} {{}}", name)

    def _at(self, *names: str) -> str:
        return " at ".join(filter(None, (self._say("{}", name) for name in names)))

    def _why(self, name: str, subject: str) -> str:
        reason = _REASONS.get(self._facts.get(fact.why_missing(name), ""))
        return f"{subject} {reason}" if reason else ""
