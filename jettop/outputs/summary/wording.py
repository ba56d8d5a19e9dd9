"""A summary's sentences, for text, Markdown and the HTML report alike."""

from collections import Counter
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
_EVENTS_SHOWN = 5
_LEADING_WORKLOADS = 3  # more would push the verdict off the first screen
# Shares of the time.
_WORTH_ADVICE = 0.1
_WORTH_NAMING = 0.05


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
    advice: str | None = None  # of a verdict


def overview(summary: Summary, more: Sequence[Sentence] = ()) -> list[Sentence]:
    return [*answer(summary, more), *background(summary)]


def answer(summary: Summary, more: Sequence[Sentence] = ()) -> list[Sentence]:
    """The work, what limited it, what to change, and the energy. `more` are the caller's own lines."""
    return [line._replace(text=printable(line.text)) for line in (*_answer(summary), *more)]


def background(summary: Summary) -> list[Sentence]:
    """On what and for how long it was measured, with everything that qualifies the figures."""
    return [line._replace(text=printable(line.text)) for line in _background(summary)]


def gauged_for(summary: Summary) -> list[Sentence]:
    return [Sentence("Compute", ladder_heading(summary))] if summary.gauge.rungs else []


def _answer(summary: Summary) -> Iterator[Sentence]:
    if summary.simulated:
        yield Sentence(
            "SIMULATED", f"These figures are not from a real board (demo: {summary.simulated})", alarm=True
        )
    yield from _workloads("Workload", summary.workloads[:_LEADING_WORKLOADS], summary)
    for caveat in summary.gauge.caveats:
        if caveat.alarm:
            yield Sentence("Warning", f"{caveat.text}.", alarm=True)
    yield from _verdict(summary)
    yield Sentence("Energy", _energy(summary))
    yield from _idle(summary)


def _background(summary: Summary) -> Iterator[Sentence]:
    yield from _workloads("More work", summary.workloads[_LEADING_WORKLOADS:], summary)
    yield Sentence("Device", _device(summary))
    yield Sentence("Time", _time(summary))
    for note in summary.notes:
        yield Sentence("Note", note)
    if skipped := summary.skipped_lines:
        yield Sentence("Skipped", skipped_words(skipped))


def _workloads(label: str, workloads: Sequence[WorkloadResult], summary: Summary) -> Iterator[Sentence]:
    for place, workload in enumerate(workloads):
        yield Sentence("" if place else label, _workload(workload, summary))


def _verdict(summary: Summary) -> Iterator[Sentence]:
    """The verdict that held longest apart from idling, and the longest alarm, each with its advice."""
    verdicts = summary.verdicts
    if not verdicts:
        yield Sentence("Verdict", verdicts_heading(summary))
        return
    lead = next((v for v in verdicts if v.kind != "idle" and v.share >= _WORTH_ADVICE), verdicts[0])
    alarm = next((verdict for verdict in verdicts if verdict.alarm), lead)
    others = [
        f"{verdict.title} {format_share(verdict.share)}"
        for verdict in verdicts
        if verdict not in (lead, alarm) and (verdict.alarm or verdict.share >= _WORTH_NAMING)
    ]
    whose = f"{worker}'s" if (worker := _timed_workload(summary)) else "the"
    for verdict in dict.fromkeys([lead, alarm]):
        text = f"{verdict.title} for {format_share(verdict.share)} of {whose} time"
        if verdict is lead:
            text = "; ".join([text, *others]) + _unjudged(summary)
        yield Sentence("Verdict" if verdict is lead else "Alarm", text, verdict.alarm)
        if verdict.advice:
            yield Sentence("Advice", verdict.advice)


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


def _energy(summary: Summary) -> str:
    if (energy := summary.energy) is None:
        if TOTAL in summary.metrics:
            return "none: it takes two power readings in a row"
        has_rails = any(name.startswith("rail.") for name in summary.metrics)
        return "none: " + ("these rails make no known total" if has_rails else "there are no power readings")
    rails = " + ".join(energy.rails).upper()
    sign = describe(TOTAL).metric.sign(summary.partial_power)
    text = f"{sign}{format_energy(energy.joules)}, a mean of {summary.format(TOTAL, energy.mean_w)}"
    if energy.seconds < summary.duration_s * 0.995:
        text += f" over the {format_duration(energy.seconds)} with readings,"
    text += f" on {rails}" if len(energy.rails) == 1 else f" as the sum {rails}"
    if energy.fallback_rails:
        text += f", and at times on {' + '.join(energy.fallback_rails).upper()}"
    if summary.partial_power:
        text += "; a lower bound without the input rail"
    return f"{text}; it rests on the assumed period" if summary.period_assumed else text


def _idle(summary: Summary) -> Iterator[Sentence]:
    if summary.idle_w is not None and (above_j := summary.above_idle_j) is not None:
        text = f"{summary.format(TOTAL, summary.idle_w)}; above idle {format_energy(above_j)}"
        if summary.workload and (each_j := summary.above_idle_per_item_j) is not None:
            text += f", {energy_each_words(each_j, noun(summary.workload))}"
        yield Sentence("Idle", text + ", as the mean power is below it" * (above_j < 0))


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
    if (workload.batch or 1) > 1:
        text += f", in batches of {workload.batch}"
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


def _timed_workload(summary: Summary) -> str:
    """The words for the workload whose time the ladder and the verdicts cover, if they do."""
    if not (summary.workload and summary.workload.duration_s):
        return ""
    return printable(str(summary.workload.name)) if len(summary.workloads) > 1 else "the workload"


def _while_it_ran(summary: Summary) -> str:
    return f" while {worker} ran" if (worker := _timed_workload(summary)) else ""


def ladder_heading(summary: Summary) -> str:
    setup = summary.setup
    whose = peak_device_words(setup) if setup.spec is setup.device else ""  # or else a caveat names it
    text = ", ".join(filter(None, [unit_words(setup), whose]))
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


def verdicts_heading(summary: Summary) -> str:
    if not summary.verdicts:
        return "none, as no GPU load was read"
    return f"time under each{_while_it_ran(summary)}{_unjudged(summary)}"


def _unjudged(summary: Summary) -> str:
    share = 1 - sum(verdict.share for verdict in summary.verdicts)
    return f"; none for {share:.0%}, with no GPU load read" if share > 0.005 else ""


def verdicts(summary: Summary) -> list[Bar]:
    return [
        Bar(
            verdict.title,
            format_duration(verdict.seconds),
            verdict.share,
            verdict.kind,
            advice=verdict.advice,
        )
        for verdict in summary.verdicts
    ]


def share_text(bar: Bar) -> str:
    return format_share(bar.share, bar.sign)


def events(summary: Summary) -> list[Sentence]:
    return [_event(event, when) for event, when in zip(summary.events, summary.event_times, strict=True)]


def chief_events(summary: Summary) -> list[Sentence]:
    """Their count, and a few. The first of each kind and alarms come before the rest."""
    found, seen = summary.events, Counter[str]()
    turns = []
    for event in found:
        seen[event.kind] += 1
        turns.append((seen[event.kind], not event.alarm))
    shown = sorted(sorted(range(len(found)), key=turns.__getitem__)[:_EVENTS_SHOWN])
    tally = ", ".join(f"{count} {kind.replace('_', ' ')}" for kind, count in seen.most_common())
    cut = f"{len(shown)} shown of {tally}; --json has all"
    heading = Sentence("Events", cut if len(shown) < len(found) else str(len(found) or "none"))
    return [heading, *map(events(summary).__getitem__, shown)]


def post_mortems(summary: Summary) -> list[Sentence]:
    """The latest few, for the top of a report."""
    pairs = zip(summary.events, events(summary), strict=True)
    return [sentence for event, sentence in pairs if event.post_mortem][-_POST_MORTEMS:]


def _event(event: Event, when: datetime | None) -> Sentence:
    lasted_s = event.end_s - event.time_s
    lasted = f", over {format_duration(lasted_s)}" if lasted_s else ""
    clock = f"{when:%T}  " if when else ""
    return Sentence(f"+{format_offset(event.time_s)}", clock + event.text + lasted, event.alarm)
