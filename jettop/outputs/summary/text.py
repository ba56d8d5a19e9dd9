"""A summary as text that fits 80 columns, wherever it is printed or pasted."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from textwrap import wrap

from rich.text import Text

from jettop.analysis.summary import Statistics, Summary
from jettop.model.units import printable
from jettop.outputs.console import WIDTH
from jettop.outputs.summary import statistics, wording
from jettop.outputs.summary.wording import Bar, Sentence

_MARGIN = 10
_BAR = 24
_EVENTS_SHOWN = 12
# The space between a figure and its sign or unit.
_UNBREAKABLE = re.compile(r"(?<=[≤≥]) |(?<=\d) (?=[A-Z°]|[mµn]?[sJ]\b|min\b)")
_ALARM = "bold yellow"


def render(summary: Summary, *, table: bool = True, more: Sequence[Sentence] = ()) -> Text:
    """Without the `table`, only the head: device, time, energy, ladder, verdicts and events.

    `more` are the caller's own lines, to follow the energy and the workload.
    """
    blocks = [_head(summary, more=more), _compute(summary), _verdicts(summary), _events(summary)]
    if table:
        blocks += [_statistics(summary), _lines(statistics.folded(summary))]
    return _joined(blocks)


def wrapped(lines: Iterable[Sentence], width: int) -> list[Text]:
    """Each under its label, in the margin."""
    return list(_lines(lines, width))


def _joined(blocks: Iterable[Iterable[Text]]) -> Text:
    made = [list(block) for block in blocks]
    for line in (line for block in made for line in block):
        line.rstrip()
    return Text("\n\n").join(Text("\n").join(block) for block in made if block)


def _lines(lines: Iterable[Sentence], width: int = WIDTH) -> Iterator[Text]:
    for label, text, alarm in lines:
        glued = _UNBREAKABLE.sub("\0", text)
        for place, part in enumerate(wrap(glued, max(width - _MARGIN, _MARGIN), break_on_hyphens=False)):
            margin = f"{'' if place else label:<{_MARGIN - 1}} "
            yield Text.assemble((margin, "bold"), part.replace("\0", " "), style=_ALARM if alarm else "")


def _head(summary: Summary, *, more: Sequence[Sentence] = ()) -> Iterator[Text]:
    if summary.name:
        yield Text(printable(summary.name), "bold cyan")
    yield from _lines(wording.overview(summary, more))


def _compute(summary: Summary) -> Iterator[Text]:
    yield from _lines(wording.gauged_for(summary))
    yield from (_bar(bar, "green") for bar in wording.ladder(summary))
    yield from _lines([Sentence("", wording.caveats(summary))])


def _verdicts(summary: Summary) -> Iterator[Text]:
    yield from _lines([Sentence("Verdict", wording.verdicts_heading(summary))])
    for bar, verdict in zip(wording.verdicts(summary), summary.verdicts, strict=True):
        yield _bar(bar, "yellow" if verdict.alarm else "blue")
    yield from _lines(wording.advice(summary))


def _bar(bar: Bar, colour: str) -> Text:
    filled = min(_BAR, round(bar.share * _BAR))
    figures = f"  {bar.label:<32}{bar.value:>14}{wording.share_text(bar):>7} "
    return Text.assemble(figures, ("█" * filled, colour), ("·" * (_BAR - filled), "dim"))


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
    columns = slice(1 if summary.samples == 1 else None)
    headings = ("value",) if summary.samples == 1 else Statistics._fields
    yield Text(f"{'':<26}" + "".join(f"{heading:>9}" for heading in headings), "bold")
    for label, cells, unit in statistics.rows(summary):
        yield Text.assemble(f"{label:<26}", *(f" {cell:>8}" for cell in cells[columns]), (f" {unit}", "dim"))
