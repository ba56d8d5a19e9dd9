"""A summary as Markdown, from the same sentences as its text."""

from collections.abc import Iterable, Sequence

from jettop.analysis.summary import Summary
from jettop.outputs.grid import Grid, as_markdown
from jettop.outputs.summary import wording
from jettop.outputs.summary.wording import Bar, Sentence

_EVENTS_SHOWN = 50


def render(summary: Summary, more: Sequence[Sentence] = ()) -> str:
    verdicts = [Sentence("Verdict", wording.verdicts_heading(summary)), *wording.advice(summary)]
    events = wording.events(summary)
    shown = sorted(sorted(range(len(events)), key=lambda n: not events[n].alarm)[:_EVENTS_SHOWN])
    count = f"{len(shown)} shown of {len(events)}" if len(shown) < len(events) else str(len(events) or "none")
    return joined(
        heading(summary.name),
        sentences([*wording.overview(summary), *more, *verdicts]),
        _bars(("Verdict", "Time", "Share"), wording.verdicts(summary)),
        sentences([*wording.gauged_for(summary), Sentence("", wording.caveats(summary))]),
        _bars(("Compute", "Rate", "Of peak"), wording.ladder(summary)),
        sentences(
            [
                Sentence("Events", count),
                *(events[n]._replace(label="", text=" ".join(events[n][:2])) for n in shown),
            ]
        ),
    )


def joined(*blocks: str) -> str:
    return "\n".join(filter(None, blocks))


def heading(text: str) -> str:
    return f"### {as_markdown(text)}\n"


def sentences(lines: Iterable[Sentence]) -> str:
    """A list. A sentence with no label goes on from the one before."""
    items: list[str] = []
    for label, text, _ in lines:
        if label:
            items.append(f"- **{as_markdown(label)}:** {as_markdown(text)}")
        elif text and items:
            items[-1] += f"<br>{as_markdown(text)}"
        elif text:
            items.append(f"- **Note:** {as_markdown(text)}")
    return "".join(f"{item}\n" for item in items)


def _bars(headings: Sequence[str], bars: Sequence[Bar]) -> str:
    rows = [(bar.label, bar.value, wording.share_text(bar)) for bar in bars]
    return Grid(headings, rows).markdown() if rows else ""
