"""How `jettop summary` prints its runs, and how it and `jettop run` print a gate's findings."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from jettop.outputs.json_text import print_json

if TYPE_CHECKING:
    from jettop.analysis.comparison import Comparison
    from jettop.analysis.gate import Outcome
    from jettop.runtime.runs import Summarised

_PIPED_WIDTH = 120

option = click.option(
    "--format",
    "form",
    type=click.Choice(("text", "markdown", "csv"), case_sensitive=False),
    help="What to print, unless it is --json.  [default: text]",
)


def chosen(form: str | None, as_json: bool, is_output_taken: bool) -> str:
    """One of the formats, or `json`."""
    wanted = {"--json": as_json, "--format": form, "'--html -'": is_output_taken}
    if len(given := [name for name in wanted if wanted[name]]) > 1:
        remedy = "give --html a file" if is_output_taken else "give one"
        raise click.UsageError(f"{given[0]} and {given[-1]} both write to standard output; {remedy}")
    return "json" if as_json else form or "text"


def show(results: Sequence[Summarised], form: str, *, with_phases: bool) -> None:
    """One run gets its summary, and several a table. Phases follow that, or take its place in CSV."""
    if form == "json":
        documents = [each.document for each in results]
        print_json(documents if len(documents) > 1 else documents[0])
        return
    alone = results[0].summary if len(results) == 1 else None
    phased = [
        each.summary for each in results if with_phases and not alone and each.summary and each.summary.phases
    ]
    if form == "csv":
        from jettop.outputs.runs.spreadsheet import as_csv, phases_as_csv

        marked = [(each.name, each.document) for each in results if each.summary]
        write(phases_as_csv(marked) if with_phases else as_csv(_table(results)))
    elif form == "markdown":
        from jettop.outputs.runs.text import as_markdown
        from jettop.outputs.summary import markdown

        write(markdown.render(alone) if alone else as_markdown(_table(results)))
        write("".join(f"\n{markdown.render_phases(summary)}" for summary in phased))
    else:
        from jettop.outputs.console import console
        from jettop.outputs.summary.text import render, render_phases

        if alone:
            console().print(render(alone))
        else:
            from jettop.outputs.runs.text import as_text

            width = shutil.get_terminal_size((_PIPED_WIDTH, 0)).columns
            console().print(as_text(_table(results), width), soft_wrap=True)
        for summary in phased:
            console().print("", render_phases(summary), sep="\n")


def show_gate(outcome: Outcome, form: str, *, stderr: bool) -> None:
    """As text, conditions with no baseline need no table: those that fail are named in the error."""
    from jettop.outputs.console import console
    from jettop.outputs.gate import as_markdown_section, as_text

    if form == "markdown" and outcome.runs:
        write(f"\n{as_markdown_section(outcome)}\n", stderr=stderr)
    elif outcome.baseline:
        console(stderr=stderr).print(as_text(outcome), soft_wrap=True)


def page(results: Sequence[Summarised]) -> bytes:
    from jettop.outputs.summary.html import report

    charted = [(each.summary, each.rows) for each in results if each.summary and each.rows]
    is_alone = len(results) == 1 and charted
    return report(charted, None if is_alone else _table(results)).encode(errors="replace")


def _table(results: Sequence[Summarised]) -> Comparison:
    from jettop.analysis.comparison import compare

    return compare((each.name, each.document) for each in results)


def write(text: str, *, stderr: bool = False) -> None:
    """These are for files, so they are UTF-8 whatever the locale."""
    stream = sys.stderr if stderr else sys.stdout
    stream.buffer.write(text.encode(errors="replace"))
    stream.flush()
