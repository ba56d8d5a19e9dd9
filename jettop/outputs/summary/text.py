"""A summary as text that fits 80 columns, wherever it is printed or pasted."""

import re
from collections.abc import Iterable, Iterator, Sequence
from textwrap import wrap

from rich.text import Text

from jettop.analysis.summary import Summary
from jettop.analysis.summary.statistics import Statistics
from jettop.model.units import printable
from jettop.outputs.console import WIDTH
from jettop.outputs.summary import phases, statistics, wording
from jettop.outputs.summary.wording import Bar, Sentence

_MARGIN = 10
_BAR = 24
# The space between a figure and its sign or unit.
_UNBREAKABLE = re.compile(r"(?<=[≤≥]) |(?<=\d) (?=[A-Z°]|[mµn]?[sJ]\b|min\b)|(?<=\d min) (?=\d)")
_ALARM = "bold yellow"


def render(summary: Summary, *, table: bool = True, more: Sequence[Sentence] = ()) -> Text:
    """The answer comes first: the work, the verdict and its advice, energy and events.

    `more` are the caller's own lines, to follow the energy.
    """
    sentences = [
        *_name(summary),
        *wrapped(wording.answer(summary, more)),
        *_events(summary),
        *wrapped(wording.background(summary)),
        *_compute(summary),
    ]
    return _joined([sentences, phases.text(summary), _statistics(summary) if table else ()])


def render_phases(summary: Summary) -> Text:
    """What a table of runs has no room for: one run's phases."""
    return _joined([[*_name(summary), *phases.text(summary)]])


def _joined(blocks: Iterable[Iterable[Text]]) -> Text:
    made = [list(block) for block in blocks]
    for line in (line for block in made for line in block):
        line.rstrip()
    return Text("\n\n").join(Text("\n").join(block) for block in made if block)


def wrapped(lines: Iterable[Sentence], width: int = WIDTH) -> Iterator[Text]:
    """Each sentence beside its label, which stands in the margin."""
    for label, text, alarm in lines:
        glued = _UNBREAKABLE.sub("\0", text)
        for place, part in enumerate(wrap(glued, max(width - _MARGIN, _MARGIN), break_on_hyphens=False)):
            margin = f"{'' if place else label:<{_MARGIN - 1}} "
            yield Text.assemble((margin, "bold"), part.replace("\0", " "), style=_ALARM if alarm else "")


def _name(summary: Summary) -> Iterator[Text]:
    if summary.name:
        yield Text(printable(summary.name), "bold cyan")


def _compute(summary: Summary) -> Iterator[Text]:
    yield from wrapped(wording.gauged_for(summary))
    yield from map(_bar, wording.ladder(summary))
    yield from wrapped([Sentence("", wording.caveats(summary))])


def _bar(bar: Bar) -> Text:
    filled = min(_BAR, round(bar.share * _BAR))
    figures = f"  {bar.label:<32}{bar.value:>14}{wording.share_text(bar):>7} "
    return Text.assemble(figures, ("█" * filled, "green"), ("·" * (_BAR - filled), "dim"))


def _events(summary: Summary) -> Iterator[Text]:
    heading, *lines = wording.chief_events(summary)
    yield from wrapped([heading])
    yield from wrapped(line._replace(label=f"{line.label:>{_MARGIN - 2}}") for line in lines)


def _statistics(summary: Summary) -> Iterator[Text]:
    if not (rows := statistics.key_rows(summary)):
        return
    columns = slice(1 if summary.samples == 1 else None)
    headings = ("value",) if summary.samples == 1 else Statistics._fields
    yield Text(
        f"{statistics.key_rows_time(summary):<26}" + "".join(f"{heading:>9}" for heading in headings), "bold"
    )
    for label, cells, unit in rows:
        yield Text.assemble(f"{label:<26}", *(f" {cell:>8}" for cell in cells[columns]), (f" {unit}", "dim"))
