"""The report of `jettop run`: a summary, and what only a run knows."""

import signal
from collections.abc import Iterator
from dataclasses import dataclass

from rich.text import Text

from jettop.analysis.runs.document import Document, document
from jettop.analysis.summary import Summary
from jettop.model.metrics import PEAKS, describe
from jettop.model.units import MEBIBYTES
from jettop.outputs.summary import markdown
from jettop.outputs.summary.text import render
from jettop.outputs.summary.wording import Sentence


@dataclass(frozen=True)
class RunReport:
    """The summary of a run, with its command and how that ended."""

    summary: Summary
    command: list[str]
    returncode: int  # the negative of a signal that ended it


def to_document(report: RunReport) -> Document:
    return document(report.summary) | {
        "command": report.command,
        "exit_code": report.returncode if report.returncode >= 0 else None,
        "signal": -report.returncode if report.returncode < 0 else None,
    }


def to_text(report: RunReport) -> Text:
    return Text("\n") + render(report.summary, table=False, more=list(_lines(report)))


def to_markdown(report: RunReport) -> str:
    return markdown.render(report.summary, more=list(_lines(report)))


def _lines(report: RunReport) -> Iterator[Sentence]:
    summary = report.summary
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
    seen = {cause.replace("heat", "thermal"): occurred for cause, occurred in summary.throttled.items()}
    if found := [cause for cause in seen if seen[cause]]:
        return Sentence("Throttled", f"yes: {' and '.join(found)}", alarm=True)
    return Sentence("Throttled", f"no ({' and '.join(seen)} checked)") if seen else None
