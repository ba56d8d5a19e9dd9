"""A summary as text that fits 80 columns, wherever it is printed or pasted."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from textwrap import wrap

from rich.text import Text

from jettop.analysis.summary import Statistics, Summary
from jettop.model.units import printable
from jettop.outputs.console import WIDTH
from jettop.outputs.summary import comparison, statistics, wording
from jettop.outputs.summary.wording import Bar, Sentence

_MARGIN = 10
_BAR = 24
_EVENTS_SHOWN = 5
_FILES_ABREAST = 2  # beside the first
# The space between a figure and its sign or unit.
_UNBREAKABLE = re.compile(r"(?<=[≤≥]) |(?<=\d) (?=[A-Z°]|[mµn]?[sJ]\b|min\b)|(?<=\d min) (?=\d)")
_ALARM = "bold yellow"


def render(summary: Summary, *, table: bool = True, more: Sequence[Sentence] = ()) -> Text:
    """The answer comes first: the work, the verdict and its advice, energy and events.

    `more` are the caller's own lines, to follow the energy.
    """
    sentences = [
        *_name(summary),
        *_lines(wording.answer(summary, more)),
        *_events(summary),
        *_lines(wording.background(summary)),
        *_compute(summary),
    ]
    return _joined([sentences, _statistics(summary) if table else ()])


def render_side_by_side(summaries: Sequence[Summary]) -> Text:
    heads = [
        _head(each, f"{comparison.letter(place)}  ", more=wording.gauged_for(each))
        for place, each in enumerate(summaries)
    ]
    sections = comparison.sections(summaries)
    groups = [
        [0, *range(first, min(first + _FILES_ABREAST, len(summaries)))]
        for first in range(1, len(summaries), _FILES_ABREAST)
    ]
    return _joined([*heads, *(_compared(sections, places) for places in groups)])


def _joined(blocks: Iterable[Iterable[Text]]) -> Text:
    made = [list(block) for block in blocks]
    for line in (line for block in made for line in block):
        line.rstrip()
    return Text("\n\n").join(Text("\n").join(block) for block in made if block)


def _lines(lines: Iterable[Sentence]) -> Iterator[Text]:
    for label, text, alarm in lines:
        glued = _UNBREAKABLE.sub("\0", text)
        for place, part in enumerate(wrap(glued, WIDTH - _MARGIN, break_on_hyphens=False)):
            margin = f"{'' if place else label:<{_MARGIN - 1}} "
            yield Text.assemble((margin, "bold"), part.replace("\0", " "), style=_ALARM if alarm else "")


def _name(summary: Summary, prefix: str = "") -> Iterator[Text]:
    if summary.name:
        yield Text(prefix + printable(summary.name), "bold cyan")


def _head(summary: Summary, prefix: str = "", *, more: Sequence[Sentence] = ()) -> Iterator[Text]:
    yield from _name(summary, prefix)
    yield from _lines([*wording.overview(summary), *more])


def _compute(summary: Summary) -> Iterator[Text]:
    yield from _lines(wording.gauged_for(summary))
    yield from map(_bar, wording.ladder(summary))
    yield from _lines([Sentence("", wording.caveats(summary))])


def _bar(bar: Bar) -> Text:
    filled = min(_BAR, round(bar.share * _BAR))
    figures = f"  {bar.label:<32}{bar.value:>14}{wording.share_text(bar):>7} "
    return Text.assemble(figures, ("█" * filled, "green"), ("·" * (_BAR - filled), "dim"))


def _events(summary: Summary) -> Iterator[Text]:
    """Where there are many, the first of each kind and alarms come before the rest."""
    events, seen = summary.events, Counter[str]()
    turns = []
    for event in events:
        seen[event.kind] += 1
        turns.append((seen[event.kind], not event.alarm))
    shown = sorted(sorted(range(len(events)), key=turns.__getitem__)[:_EVENTS_SHOWN])
    tally = ", ".join(f"{count} {kind.replace('_', ' ')}" for kind, count in seen.most_common())
    cut = f"{len(shown)} shown of {tally}; --json has all"
    yield from _lines([Sentence("Events", cut if len(shown) < len(events) else str(len(events) or "none"))])
    lines = map(wording.events(summary).__getitem__, shown)
    yield from _lines(line._replace(label=f"{line.label:>{_MARGIN - 2}}") for line in lines)


def _statistics(summary: Summary) -> Iterator[Text]:
    if not (rows := statistics.key_rows(summary)):
        return
    columns = slice(1 if summary.samples == 1 else None)
    headings = ("value",) if summary.samples == 1 else Statistics._fields
    scope = "Over the whole time" if summary.workload else ""  # and not only the workload's, as above
    yield Text(f"{scope:<26}" + "".join(f"{heading:>9}" for heading in headings), "bold")
    for label, cells, unit in rows:
        yield Text.assemble(f"{label:<26}", *(f" {cell:>8}" for cell in cells[columns]), (f" {unit}", "dim"))


def _compared(sections: dict[str, list[comparison.ComparedRow]], places: list[int]) -> Iterator[Text]:
    rows = [row for rows in sections.values() for row in rows]
    widths = [max(len(row.cells[place].value) for row in rows) + 2 for place in places]
    changes = [max(len(row.cells[place].difference) for row in rows) for place in places]
    room = min(33, WIDTH - sum(widths) - sum(change + 1 for change in changes if change))

    def line(label: str, cells: Iterable[comparison.Cell], style: str = "") -> Text:
        text = Text(label, style)
        text.truncate(room, overflow="ellipsis", pad=True)
        for cell, width, change in zip(cells, widths, changes, strict=True):
            text.append(f"{cell.value:>{width}}")
            text.append(f" {cell.difference:>{change}}" if change else "", "cyan")
        return text

    for number, (title, section) in enumerate(sections.items()):
        if number:
            yield Text()
        yield line(title, (comparison.Cell(comparison.letter(place)) for place in places), "bold")
        yield from (line(f"  {row.label}", (row.cells[place] for place in places)) for row in section)
