"""A summary's sentences, for the text and the HTML report alike."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import asdict

from jettop.analysis.events import Event
from jettop.analysis.gauge import Gauge
from jettop.analysis.summary import Summary
from jettop.model.metrics import BANDWIDTH, TOTAL, describe
from jettop.model.units import (
    counted,
    format_duration,
    format_energy,
    format_offset,
    format_rate,
    format_share,
    format_si,
    printable,
    three_digits,
)
from jettop.model.work import WorkloadResult
from jettop.outputs.wording import (
    device_words,
    energy_each_words,
    noun,
    peak_device_words,
    rate_words,
    skipped_words,
    unit_words,
)

_POST_MORTEMS = 5


class Sentence(NamedTuple):
    """A sentence, with a label for the margin."""

    label: str
    text: str
    alarm: bool = False


class Bar(NamedTuple):
    """A figure with its share of the whole."""

    label: str
    value: str
    share: float
    style: str  # a verdict's kind, or a rung's last word
    sign: str = ""  # of a bound


def overview(summary: Summary, more: Sequence[Sentence] = ()) -> list[Sentence]:
    """What was measured, on what and for how long, with everything that qualifies the figures."""
    return [line._replace(text=printable(line.text)) for line in _overview(summary, more)]


def gauged_for(summary: Summary) -> list[Sentence]:
    return [Sentence("Compute", ladder_heading(summary))] if summary.gauge.rungs else []


def _overview(summary: Summary, more: Sequence[Sentence]) -> Iterator[Sentence]:
    if summary.simulated:
        yield Sentence("SIMULATED", f"the {summary.simulated} demo, and no real board", alarm=True)
    yield Sentence("Device", _device(summary))
    yield Sentence("Time", _time(summary))
    yield Sentence("Energy", _energy(summary))
    for place, workload in enumerate(summary.workloads):
        yield Sentence("" if place else "Workload", _workload(workload, summary))
    yield from more
    for caveat in summary.gauge.caveats:
        if caveat.alarm:
            yield Sentence("Warning", f"{caveat.text}.", alarm=True)
    for note in summary.notes:
        yield Sentence("Note", note)
    if skipped := summary.skipped_lines:
        yield Sentence("Skipped", skipped_words(skipped))


def _device(summary: Summary) -> str:
    modes = f", mode {' then '.join(summary.power_modes[:4])}" if summary.power_modes else ""
    if summary.setup.device is None:
        return f"unknown{modes}; name it with --device to get the FLOPS ladder"
    return device_words(summary.setup) + modes


def _time(summary: Summary) -> str:
    parts = [format_duration(summary.duration_s)] if summary.duration_s else []
    if summary.started:
        parts.append(f"{'from' if parts else 'at'} {summary.started:%F %T}")
    if summary.start_s:
        parts.append(f"(+{format_offset(summary.start_s)})")
    samples = counted(summary.samples, "sample")
    if summary.period_s:
        samples += f" {format_duration(summary.period_s)} apart"
        if summary.period_assumed:
            samples += " (assumed; --interval sets it)"
    lost_s = summary.duration_s - summary.covered_s
    breaks = f"{format_duration(lost_s)} lost to breaks" if lost_s > 1e-3 else ""
    return ", ".join(filter(None, [" ".join(parts), samples, breaks]))


def energy_figure(summary: Summary, joules: float) -> str:
    return describe(TOTAL).metric.sign(summary.partial_power) + format_energy(joules)


def _energy(summary: Summary) -> str:
    if (energy := summary.energy) is None:
        if TOTAL in summary.metrics:
            return "none: it takes two power readings in a row"
        has_rails = any(name.startswith("rail.") for name in summary.metrics)
        return "none: " + ("these rails make no known total" if has_rails else "there are no power readings")
    rails = " + ".join(energy.rails).upper()
    text = f"{energy_figure(summary, energy.joules)}, a mean of {summary.format(TOTAL, energy.mean_w)}"
    if energy.seconds < summary.duration_s * 0.995:
        text += f" over the {format_duration(energy.seconds)} with readings,"
    text += f" on {rails}" if len(energy.rails) == 1 else f" as the sum {rails}"
    if energy.fallback_rails:
        text += f", and at times on {' + '.join(energy.fallback_rails).upper()}"
    if summary.partial_power:
        text += "; a lower bound without the input rail"
    return f"{text}; it rests on the assumed period" if summary.period_assumed else text


def _workload(workload: WorkloadResult, summary: Summary) -> str:
    parts, at_least = [], "at least " * bool(workload.missed)
    # Of a model whose items are in another precision, or of a prompt that led to no token.
    is_a_part = not workload.items_per_s and workload.ops_per_s
    if workload.items_per_s is not None and not is_a_part:
        parts.append(at_least + rate_words(workload.items_per_s, noun(workload)))
    if workload.ops_per_s is not None:
        rate = format_rate(workload.ops_per_s, workload.precision or summary.precision)
        parts.append("at least " * workload.at_least + rate)
    if workload.bandwidth_gb_s is not None:
        parts.append(f"{at_least}{three_digits(workload.bandwidth_gb_s)} GB/s")
    if (joules := workload.energy_per_item_j) is not None:
        parts.append(energy_each_words(joules, noun(workload), summary.partial_power, bool(at_least)))
    text = ", ".join(parts)
    if workload.duration_s:
        text += f" over {format_duration(workload.duration_s)}"
    if workload.power_w is not None:
        text += f" at {summary.format(TOTAL, workload.power_w)}"
    if workload.precision and {each.precision for each in summary.workloads} != {summary.precision}:
        text += f", in {workload.precision.upper()}"
    if workload.engine != "gpu":
        text += f", on the {workload.engine.upper()}"
    if workload.items:
        text += f"; {at_least}{counted(workload.items, noun(workload))}"
        if workload.prompt_tokens and workload.prompt_tokens != workload.items:
            text += f", {counted(workload.prompt_tokens, 'prompt token')}"
        elif workload.ops:
            each_ops = format_si(workload.ops / workload.items, "").strip()
            text += f" of {'at least ' * workload.at_least}{each_ops} operations"
    if workload.latency_s and (stated := {k: s for k, s in asdict(workload.latency_s).items() if s}):
        text += "; latency " + ", ".join(f"{k} {three_digits(1000 * s)} ms" for k, s in stated.items())
    return f"{workload.name}: {text}" if workload.name else text


def _while_it_ran(summary: Summary) -> str:
    if not (summary.workload and summary.workload.duration_s):
        return ""
    return printable(f" while {summary.workload.name if len(summary.workloads) > 1 else 'the workload'} ran")


def ladder_heading(summary: Summary) -> str:
    text = ", ".join(filter(None, [unit_words(summary.setup), peak_device_words(summary.setup)]))
    if while_it_ran := _while_it_ran(summary):
        text += f"; means{while_it_ran}"
    return printable(text)


def ladder(summary: Summary) -> list[Bar]:
    gauge = summary.gauge
    return [
        Bar(
            describe(name).label,
            gauge.format(name),
            gauge.share(name),
            name.removeprefix("flops."),
            gauge.sign(name),
        )
        for name in gauge.rungs
    ] + _memory_roof(gauge)


def _memory_roof(gauge: Gauge) -> list[Bar]:
    if gauge.bandwidth is None:
        return []
    label = f"Memory, of {three_digits(gauge.bandwidth.peak_gb_s)} GB/s"
    return [Bar(label, gauge.format_bandwidth(), gauge.bandwidth.share, "measured", gauge.sign(BANDWIDTH))]


def caveats(summary: Summary) -> str:
    """Those that are no alarm, which stand under the ladder."""
    texts = [caveat.text for caveat in summary.gauge.caveats if not caveat.alarm]
    if roof := summary.gauge.binding_roof:
        texts.insert(0, f"Of the two peaks, {roof} is the nearer, and binds first")
    return " ".join(f"{text}." for text in texts)


def advice(summary: Summary) -> list[Sentence]:
    """That of the verdict which held longest, among those that have any."""
    return [Sentence("Advice", f"{verdict.advice}.") for verdict in summary.verdicts if verdict.advice][:1]


def verdicts_heading(summary: Summary) -> str:
    unjudged = 1 - sum(verdict.share for verdict in summary.verdicts)
    if not summary.verdicts:
        return "none, as no GPU load was read"
    return f"time under each{_while_it_ran(summary)}" + (
        f"; none for {unjudged:.0%}, with no GPU load read" if unjudged > 0.005 else ""
    )


def verdicts(summary: Summary) -> list[Bar]:
    return [
        Bar(verdict.title, format_duration(verdict.seconds), verdict.share, verdict.kind)
        for verdict in summary.verdicts
    ]


def share_text(bar: Bar) -> str:
    return format_share(bar.share, bar.sign)


def events(summary: Summary) -> list[Sentence]:
    return [_event(event, when) for event, when in zip(summary.events, summary.event_times, strict=True)]


def post_mortems(summary: Summary) -> list[Sentence]:
    """The latest few, for the top of a report."""
    pairs = zip(summary.events, events(summary), strict=True)
    return [sentence for event, sentence in pairs if event.post_mortem][-_POST_MORTEMS:]


def _event(event: Event, when: datetime | None) -> Sentence:
    lasted_s = event.end_s - event.time_s
    lasted = f", over {format_duration(lasted_s)}" if lasted_s else ""
    clock = f"{when:%T}  " if when else ""
    return Sentence(f"+{format_offset(event.time_s)}", clock + event.text + lasted, event.alarm)
