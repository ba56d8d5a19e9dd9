"""`jettop summary`. Whatever loads NumPy is imported inside it, after `jettop` has limited its threads."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jettop.cli import formats, gate, options, work_options
from jettop.cli.command import command_with_examples, config
from jettop.cli.progress import note, progress
from jettop.model.errors import JettopError, MisuseError
from jettop.model.newfile import STANDARD_OUTPUT, reserved
from jettop.model.units import counted
from jettop.model.work import listed
from jettop.sources.opening import SourceOptions
from jettop.specs.overrides import choose

if TYPE_CHECKING:
    from jettop.analysis.gate.checks import Gate
    from jettop.runtime.run_files import RunFiles
    from jettop.runtime.runs import Given

_NEED_SAMPLES = {"first", "last", "interval_s", "marks", "mark_lines", "idle_w"}


def _repeatable(*names: str) -> Callable[[click.Command], click.Command]:
    """Lets these options of a command be given once for each of its runs. See `_in_turn`."""

    def decorate(command: click.Command) -> click.Command:
        for option in command.params:
            option.multiple |= option.name in names
        return command

    return decorate


def _in_turn(given: dict[str, tuple[Any, ...]], count: int) -> Iterator[dict[str, Any]]:
    """The options of each run. One that is given once holds for all."""
    for option in click.get_current_context().command.params:
        if (times := len(given.get(option.name or "", ()))) not in (0, 1, count):
            runs = counted(count, "run")
            raise click.UsageError(
                f"{option.opts[-1]} is given {times} times for {runs}; give it once, or once for each in turn"
            )
    for place in range(count):
        yield {name: values[place % len(values)] if values else None for name, values in given.items()}


@_repeatable(
    *("first", "last", "workload", "ops_per_item", "onnx", "shapes"),
    *("interval_s", "device", "mode", "precision"),
    *("marks", "mark_lines", "items", "idle_w"),
)
@command_with_examples(
    "jettop summary run.log",
    "jettop summary runs/* --html report.html",
    "jettop summary run.log --from 14:02 --to -30s --json",
    "jettop summary soak.log --fail-if 'temp.gpu_c.max>85'",
    "jettop summary now.json --baseline main.json --fail-if 'workload.items_per_s<-5%'",
    "jettop summary run.log --workload trtexec.txt --ops-per-item 8.18G",
    "jettop summary run.log --marks phases.csv --idle-w 4.7",
)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=options.LOG_FILE)
@options.as_json
@formats.option
@click.option("--html", type=options.NEW_FILE, metavar="FILE", help="Also write a report with charts.")
@click.option(
    "--from",
    "first",
    metavar="WHEN",
    help="Start at an offset (90s, +3:02, or -30s from the end), a time of day (14:02:31) or an epoch time.",
)
@click.option("--to", "last", metavar="WHEN", help="End there.")
@gate.with_options
@options.phases
@options.idle_w
@click.option(
    "--items", type=options.COUNT, metavar="N", help="Items done in the log, or from --from to --to."
)
@work_options.workload
@work_options.operation_count
@options.log_interval
@options.overrides
def summary_command(
    files: Sequence[str],
    as_json: bool,
    form: str | None,
    html: Path | None,
    gate: Gate,
    sparse: bool,
    **repeated: Any,
) -> None:
    """Statistics, energy, verdicts and events of tegrastats logs, recordings or jtop's CSV.

    Several runs make a table, with a row for each. The output of trtexec or llama-bench goes
    with the log of the same name, and a report of 'jettop run' is a run too.

    A recorder's numbered files are one log. A FILE of - is standard input.
    An option that describes a run holds for all, or is given once for each in turn.
    """
    from jettop.runtime.run_files import runs_in
    from jettop.runtime.runs import MOST_CHARTED, summarise_run

    form = formats.chosen(form, as_json, html == STANDARD_OUTPUT)
    runs, strays, unreadable = runs_in(files)
    if len(repeated["workload"]) == 1 and len(runs) > 1:
        raise MisuseError("--workload belongs to one run; give it once for each log, in turn")
    each_given = [_given(sparse=sparse, **words) for words in _in_turn(repeated, len(runs))]
    for stray in strays:
        note(f"left out: {stray}")
    _check_options({name for name, values in (repeated | {"sparse": sparse}).items() if values}, runs)
    results, keep_rows = [], bool(html) and len(runs) <= MOST_CHARTED
    with reserved(html) if html else nullcontext() as page:
        for run, given in zip(runs, each_given, strict=True):
            with progress(f"Reading {run.name}") as on_progress, _listing_faults(unreadable):
                results.append(summarise_run(run, given, on_progress, keep_rows=keep_rows))
        if not results:
            raise JettopError("\n".join(unreadable))
        if page:
            page.write(formats.page(results))
    for fault in unreadable:
        note(f"left out: {fault}")
    outcome = gate.check([(each.name, each.document) for each in results], unreadable)
    try:
        if html != STANDARD_OUTPUT:
            if html:
                note(f"wrote {html}")
            formats.show(results, form, with_phases=bool(repeated["marks"] or repeated["mark_lines"]))
        formats.show_gate(outcome, form, stderr=form in ("json", "csv") or html == STANDARD_OUTPUT)
    finally:  # a reader that closes the pipe early must not turn a failure into a pass
        outcome.enforce()
    if unreadable:
        raise JettopError(f"{counted(len(unreadable), 'run')} could not be read")


def _check_options(given: set[str], runs: Sequence[RunFiles]) -> None:
    """An option that no run can use is refused, and one that only some can use is named."""
    for names, unfit, why in (
        (given, [run for run in runs if run.stored], "a stored summary is shown as it was written"),
        (
            given & _NEED_SAMPLES,
            [run for run in runs if not (run.log or run.stored)],
            "there is no log beside it",
        ),
    ):
        if names and unfit:
            parameters = click.get_current_context().command.params
            flags = ", ".join(each.opts[0] for each in parameters if each.name in names)
            message = f"{flags} cannot apply to {listed(run.name for run in unfit)}: {why}"
            if len(unfit) == len(runs):
                raise MisuseError(message)
            note(message)


@contextmanager
def _listing_faults(faults: list[str]) -> Iterator[None]:
    """One run that failed must not cost the table of the others."""
    try:
        yield
    except MisuseError:
        raise
    except JettopError as error:
        faults.append(str(error))


def _given(**words: Any) -> Given:
    from jettop.analysis.time_range import parse_moment
    from jettop.runtime.runs import Given

    named = {name: words[name] for name in ("device", "mode", "precision", "sparse")}
    chosen = choose(**named, usual_precision=config().precision)
    first, last = (None if words[name] is None else parse_moment(words[name]) for name in ("first", "last"))
    return Given(
        SourceOptions(interval_s=words["interval_s"], mark_lines=words["mark_lines"], overrides=chosen),
        first,
        last,
        workload=words["workload"],
        ops_per_item=work_options.count_ops(words["ops_per_item"], words["onnx"], words["shapes"]),
        **{name: words[name] for name in ("items", "idle_w", "marks")},
    )
