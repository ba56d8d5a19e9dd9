"""`jettop run`: records the board while a command runs, and summarises that recording."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from jettop import probe
from jettop.analysis.analyst import Analyst
from jettop.model import facts as fact
from jettop.model.errors import JettopError, MisuseError
from jettop.model.metrics import TOTAL
from jettop.model.sample import Draft
from jettop.model.timeline import Timeline
from jettop.model.units import known_precision, printable
from jettop.model.work import Work, Workload, listed
from jettop.probe.folder import PREFIX, RUN_VARIABLE
from jettop.runtime.child import Ending, run_child
from jettop.runtime.sampler import Sampler
from jettop.sources.opening import SourceOptions, open_board
from jettop.workloads.alignment import SHORTEST_MEASURABLE_S, as_work
from jettop.workloads.benchmarks.output import Output, is_benchmark
from jettop.workloads.benchmarks.result import with_ops
from jettop.workloads.live import LiveWork
from jettop.workloads.reports import LocalReports, Report, ReportReader
from jettop.workloads.servers.machine import ThisMachine
from jettop.workloads.servers.origin import Servers, parse_urls

if TYPE_CHECKING:
    from jettop.analysis.summary import Summary
    from jettop.outputs.run import RunReport

DEFAULT_INTERVAL_S = 0.2  # the power sensor has nothing new to say any sooner
_FAILED_AT_ONCE = "The run is too short for the power sensor, because the command failed at once."


@dataclass(frozen=True)
class Request:
    """The command to run, and what the user has said about its work."""

    command: Sequence[str]
    items: float | None = None
    ops_per_item: float | None = None
    idle_s: float | None = None
    record: Path | None = None
    count: bool = False  # put the probe into its Python processes
    onnx: Path | None = None  # for the probe, as the model of a TensorRT engine
    idle_w: float | None = None  # in place of measuring it for `idle_s`

    @property
    def name(self) -> str:
        return printable(shlex.join(self.command))


def run(request: Request, options: SourceOptions) -> tuple[RunReport, Ending]:
    """Whatever can be refused is refused before the command starts."""
    if request.count and is_benchmark(request.command):
        raise MisuseError("--count is for Python programs; a benchmark's own output gives its work")
    options = replace(options, interval_s=options.sampling_s(DEFAULT_INTERVAL_S))
    source = open_board(options, work=False)
    output = Output(request.command) if is_benchmark(request.command) else None
    with ExitStack() as stack:
        stack.callback(source.stop)
        work = stack.enter_context(closing(CommandWork(request, output, options)))
        sampler = stack.enter_context(
            closing(Sampler(source, options.overrides, work.add_to, request.record))
        )
        sampler.start()
        idle_w = sampler.mean_power_w(request.idle_s) if request.idle_s else request.idle_w
        work.begin()
        on_output = output.feed if output else None
        ending = run_child(request.command, work.environment, on_start=sampler.begin, on_output=on_output)
        timeline = sampler.end(ending.ended, work.known_at_end, work.finish)
    # Not before now: NumPy would be holding the board's RAM throughout the run.
    from jettop.analysis.summary import summarise
    from jettop.outputs.run import RunReport

    summary = summarise(Analyst.of(timeline, options.overrides), request.name)
    if ending.returncode > 0 and summary.duration_s < SHORTEST_MEASURABLE_S and not summary.workload:
        summary = replace(summary, verdicts=[verdict._replace(advice=None) for verdict in summary.verdicts])
        notes = [*sampler.notes, *work.problems, *summary.notes, _FAILED_AT_ONCE]
    else:
        notes = [*sampler.notes, *work.notes(summary), *summary.notes, *_doubts(request, ending, summary)]
    words = [os.fsencode(word).decode(errors="replace") for word in request.command]
    return RunReport(replace(summary, notes=notes, idle_w=idle_w), words, ending.returncode), ending


class CommandWork:
    """The work of one command: from `--items`, else from a benchmark's output, else from its reports."""

    def __init__(self, request: Request, output: Output | None, options: SourceOptions) -> None:
        run = os.urandom(6).hex()
        self.environment = {RUN_VARIABLE: run}
        if request.count:
            path = [probe.FOLDER, os.environ.get("PYTHONPATH")]
            self.environment["PYTHONPATH"] = os.pathsep.join(filter(None, path))
        if request.onnx:
            self.environment["JETTOP_ONNX"] = str(request.onnx.absolute())
        self._request, self._output = request, output
        self._prefix = f"{PREFIX}{run}-"
        self._chosen = known_precision(options.overrides.precision)
        self._own: Report | None = None  # the latest report of the command itself
        self.problems: list[str] = []
        self._reports = LocalReports(options.sampling_s(), ReportReader(self._label))
        self._has_given_items = bool(request.items or output)  # which replace any that are reported
        urls = parse_urls(options.servers)
        if self._has_given_items and urls and options.servers:
            raise MisuseError("--server and the command's own items both give the work; use one")
        self._servers = Servers(
            ThisMachine(), [] if self._has_given_items else urls, options.sampling_s(), self._label_served
        )
        self._live = LiveWork(self._reports, self._servers)
        self._served: set[str] = set()  # the names of the servers' workloads
        self._server_has_note = False  # which says better than we can why nothing was counted

    def begin(self) -> None:
        """What was done until now is not the command's."""
        self._servers.wait()
        self._live.add_to(Draft({"gpu.load_pct": 0.0}))

    def finish(self) -> None:
        self._servers.finish()

    def add_to(self, draft: Draft) -> None:
        self._live.add_to(draft)
        self._server_has_note |= fact.SERVER_NOTE in draft.facts
        if self._has_given_items:
            draft.work = []
            draft.facts = {
                name: text for name, text in draft.facts.items() if not fact.names_the_workload(name)
            }

    def known_at_end(self, timeline: Timeline) -> list[Work]:
        """The records for the last row that only the whole run could give."""
        items, ops_per_item = self._request.items, self._request.ops_per_item
        if items:
            name, own = printable(os.path.basename(self._request.command[0])), self._own
            workload = (
                Workload(name, own.precision or self._chosen, own.engine)
                if own
                else Workload(name, self._chosen)
            )
            return [Work(workload, -timeline.time_s[-1], 0.0, items, ops_per_item and items * ops_per_item)]
        if self._output is None:
            return []
        # The command has been run, so what is wrong with its output must not cost the rest of the report.
        try:
            benchmark = with_ops(self._output.results(), ops_per_item)
        except JettopError as error:
            self.problems.append(f"No rates: {error}.")
            return []
        try:
            return as_work(timeline, benchmark, self._chosen)
        except JettopError:
            self.problems.append(
                "The benchmark's stamps lie outside this run, so there is no energy per item."
            )
            return as_work(timeline, [replace(result, section=None) for result in benchmark], self._chosen)

    def notes(self, summary: Summary) -> list[str]:
        notes = list(self.problems)
        if summary.workload and not (self._has_given_items or self._own):
            if self._served:
                notes.append("The server's counts include the requests of any other client.")
            if others := [each.name for each in summary.workloads if each.name not in self._served]:
                notes.append(
                    f"The work of {listed(others)} was reported from outside the command's "
                    "environment, and may be another's."
                )
        if self._request.onnx and summary.workload and summary.workload.ops_per_s:
            notes.append(
                "With --count, --onnx counts only a loaded TensorRT engine that it fits, and no other model."
            )
        if advice := self._how_to_count(summary):
            notes.append(advice)
        return notes

    def _how_to_count(self, summary: Summary) -> str | None:
        request, workload = self._request, summary.workload
        if workload and workload.ops_per_s is None and not self._served:
            why = f"Not counted: {listed(workload.uncounted)}. " * workload.at_least
            has_onnx = not request.count or "ONNX" in why
            return f"{why}For its operations, give {'--onnx MODEL or ' * has_onnx}--ops-per-item N."
        if workload or self._output:
            return None
        if request.count:
            return (
                "No model was counted. --count sees PyTorch modules, ONNX Runtime sessions and TensorRT "
                "engines, in Python 3.8 or later. For other work, give --items and --ops-per-item."
            )
        if self._server_has_note:
            return None
        if request.ops_per_item or getattr(summary.metrics.get("gpu.load_pct"), "max", 0):
            return "No work was counted. For a Python program, add --count; for others, give --items."
        return None

    def close(self) -> None:
        self._servers.close()
        self._reports.close(self._prefix)

    def _label_served(self, work: Work) -> Work | None:
        """A server is another program, like those that `_label` ranks lower."""
        if self._own:
            return None
        self._served.add(work.workload.name)
        if ops_per_item := self._request.ops_per_item:
            rates = work.rates
            per_s = (
                None if rates.items_per_s is None else rates.items_per_s + (rates.prompt_tokens_per_s or 0)
            )
            work = work._replace(
                ops=(work.items + (work.prompt_tokens or 0)) * ops_per_item,
                smoothed=rates._replace(ops_per_s=per_s and per_s * ops_per_item),
            )
        return work._replace(workload=structs.replace(work.workload, rank=1, precision=self._chosen))

    def _label(self, file_name: str, report: Report) -> tuple[Report, int] | None:
        """Other programs on the board count only until the command is seen to report, or is to be counted."""
        if is_own := file_name.startswith(self._prefix):
            self._own = report
        elif self._own or self._request.count:
            return None
        if ops_per_item := self._request.ops_per_item:
            if report.found and not report.items:  # a lesser part of a model, which the user's count includes
                return None if report.ops else (report, int(not is_own))
            report = structs.replace(report, ops=report.items * ops_per_item, uncounted=())
        return structs.replace(report, precision=report.precision or self._chosen), int(not is_own)


def _doubts(request: Request, ending: Ending, summary: Summary) -> list[str]:
    notes = []
    if TOTAL not in summary.metrics:
        notes.append("Energy needs the board's power rails; 'jettop doctor' says why they are missing.")
    elif summary.duration_s < SHORTEST_MEASURABLE_S:
        notes.append("The run is too short for the power sensor, which lags by 0.6 s; make it a few seconds.")
    elif summary.samples < 4:  # the first and the last row only repeat a reading
        notes.append("The run is too short for its --interval: the energy rests on one reading.")
    if request.idle_s and request.idle_s < SHORTEST_MEASURABLE_S:
        notes.append("The idle baseline is too short for the power sensor; try --idle 5s.")
    if request.items and ending.returncode:
        notes.append("The command failed, so it may not have finished the --items that the rates assume.")
    return notes
