"""What a gate has found, as text and as Markdown for a pull request."""

from collections import Counter
from collections.abc import Iterator
from textwrap import fill

from rich.text import Text

from jettop.analysis.gate.checks import Check, Checked, Outcome
from jettop.model.units import counted, printable
from jettop.outputs.console import WIDTH
from jettop.outputs.grid import Grid, as_markdown

_RESULTS = {"pass": "pass", "fail": "FAIL", "cannot check": "CANNOT CHECK", None: ""}
_STYLES = {"FAIL": "bold red", "CANNOT CHECK": "bold yellow"}


def as_text(outcome: Outcome) -> Text:
    lines = [Text(), Text(printable(_headline(outcome)), "bold"), *_grid(outcome).text()]
    for line in lines[2:]:
        for result, style in _STYLES.items():
            line.highlight_regex(f"{result}$", style)
    notes = (fill(printable(note), WIDTH, subsequent_indent="  ") for note in _notes(outcome))
    return Text("\n").join([*lines, *map(Text, notes)])


def as_markdown_section(outcome: Outcome) -> str:
    notes = "".join(f"- {as_markdown(note)}\n" for note in _notes(outcome))
    table = _grid(outcome).markdown()
    return f"**{as_markdown(_headline(outcome))}**\n\n{table}" + (notes and f"\n{notes}")


def _headline(outcome: Outcome) -> str:
    results = Counter(check.result for run in outcome.runs for check in run.checks if check.result)
    against = f" against {outcome.baseline}" if outcome.baseline else ""
    if outcome.unread:
        return f"Failed{against}: {counted(len(outcome.unread), 'run')} could not be read."
    if not results:
        return f"Compared with {outcome.baseline}, with no condition to check."
    checks = counted(results.total(), "check")
    if results.keys() == {"pass"}:
        return f"Passed{against}: {checks}."
    counts = {"failed": results["fail"], "could not be made": results["cannot check"]}
    found = " and ".join(f"{count} {how}" for how, count in counts.items() if count)
    return f"Failed{against}: of {checks}, {found}."


def _grid(outcome: Outcome) -> Grid:
    several = len(outcome.runs) > 1
    rows = [
        [run.name if several and not place else "", *_cells(check)]
        for run in outcome.runs
        for place, check in enumerate(run.checks)
    ]
    grid = Grid(["Run", "Figure", "Baseline", "Now", "Change", "Fails if", "Result"], rows, (0, 1, 5, 6))
    return grid.filled() if rows else grid


def _cells(check: Check) -> list[str]:
    before, now = (reading.text if reading else "" for reading in (check.before, check.now))
    limit, condition = check.limit, ""
    if limit:
        number = limit.text.partition(limit.comparison)[2].strip()
        condition = f"{limit.comparison} {number}"
    return [check.figure.name, before, now, _change(check), condition, _RESULTS[check.result]]


def _change(check: Check) -> str:
    """With digits enough that it does not look equal to a limit that it has passed."""
    if (change := check.change_pct) is None:
        return ""
    edge = check.limit.number if check.limit and check.limit.relative else None
    decimals = next((n for n in range(1, 6) if round(change, n) != edge or change == edge), 6)
    return f"{round(change, decimals) + 0:+.{decimals}f}%"


def _notes(outcome: Outcome) -> Iterator[str]:
    """What holds for every run is said once."""
    said = [list(dict.fromkeys(_notes_on(run))) for run in outcome.runs]
    times = Counter(note for notes in said for note in notes)
    yield from (note for note in times if times[note] == len(said))
    for run, notes in zip(outcome.runs, said, strict=True):
        yield from (f"Run {run.name}: {note}" for note in notes if times[note] < len(said))
    yield from (f"Not read: {why}" for why in outcome.unread)
    if outcome.absent:
        yield f"In the baseline, but not among these runs: {outcome.absent}."


def _notes_on(run: Checked) -> Iterator[str]:
    explained = {check.why for check in run.checks if check.limit}
    for check in run.checks:
        if check.why and check.limit:
            yield f"Cannot check {check.figure.name}: {check.why}."
        elif check.why not in explained and check.why:
            yield f"Not compared: {check.why}."
    yield from run.notes
