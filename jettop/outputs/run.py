"""The report of `jettop run`: a summary, and what only a run knows."""

import signal
from collections.abc import Iterator
from dataclasses import dataclass

from rich.text import Text

from jettop.analysis.document import Document, document
from jettop.analysis.summary import Summary
from jettop.model.metrics import PEAKS, TOTAL, describe
from jettop.model.units import MEBIBYTES, format_energy
from jettop.outputs.summary import markdown
from jettop.outputs.summary.text import render
from jettop.outputs.summary.wording import Sentence
from jettop.outputs.wording import energy_each_words, noun


@dataclass(frozen=True)
class RunReport:
    """The summary of a run, with its command, how that ended, and the idle power before it."""

    summary: Summary
    command: list[str]
    returncode: int  # the negative of a signal that ended it
    idle_w: float | None

    @property
    def above_idle_j(self) -> float | None:
        energy = self.summary.energy
        return energy.joules - self.idle_w * energy.seconds if energy and self.idle_w is not None else None

    @property
    def above_idle_per_item_j(self) -> float | None:
        work = self.summary.workload
        if self.idle_w is None or not (work and work.power_w and work.items_per_s):
            return None
        return (work.power_w - self.idle_w) / work.items_per_s


def to_document(report: RunReport) -> Document:
    return document(report.summary) | {
        "command": report.command,
        "exit_code": report.returncode if report.returncode >= 0 else None,
        "signal": -report.returncode if report.returncode < 0 else None,
        "idle_w": report.idle_w,
        "energy_above_idle_j": report.above_idle_j,
        "energy_above_idle_per_item_j": report.above_idle_per_item_j,
    }


def to_text(report: RunReport) -> Text:
    return Text("\n") + render(report.summary, table=False, more=list(_lines(report)))


def to_markdown(report: RunReport) -> str:
    return markdown.render(report.summary, more=list(_lines(report)))


def _lines(report: RunReport) -> Iterator[Sentence]:
    summary = report.summary
    if report.idle_w is not None and (above_j := report.above_idle_j) is not None:
        per_item_j, work = report.above_idle_per_item_j, summary.workload
        each = f", {energy_each_words(per_item_j, noun(work))}" if work and per_item_j is not None else ""
        idle = summary.format(TOTAL, report.idle_w)
        yield Sentence("Idle", f"{idle}; above idle {format_energy(above_j)}{each}")
    peaks = [
        summary.format(name, summary.metrics[name].max)
        + (" of RAM" if describe(name).metric.unit is MEBIBYTES else "")
        for name in PEAKS
        if name in summary.metrics
    ]
    if peaks:
        yield Sentence("Peak", ", ".join(peaks))
    if throttling := _throttling(summary):
        yield throttling
    if report.returncode > 0:
        yield Sentence("Exit", f"status {report.returncode}", alarm=True)
    elif report.returncode < 0:
        yield Sentence("Exit", f"signal {-report.returncode} ({signal.strsignal(-report.returncode)})", True)


def _throttling(summary: Summary) -> Sentence | None:
    """Says "none" only of what the board could be asked about."""
    causes = {"thermal": "heat.throttling", "over-current": "overcurrent.new_count"}
    seen = {cause: summary.metrics[name].max > 0 for cause, name in causes.items() if name in summary.metrics}
    if found := [cause for cause in seen if seen[cause]]:
        return Sentence("Throttled", f"yes: {' and '.join(found)}", alarm=True)
    return Sentence("Throttled", f"no ({' and '.join(seen)} checked)") if seen else None
