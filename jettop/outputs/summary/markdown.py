"""A summary as Markdown, from the same sentences as its text."""

from collections.abc import Iterable, Sequence

from jettop.analysis.summary import Summary
from jettop.analysis.summary.statistics import Statistics
from jettop.outputs.grid import Grid, as_markdown
from jettop.outputs.summary import phases, statistics, wording
from jettop.outputs.summary.wording import Sentence


def render(summary: Summary, more: Sequence[Sentence] = ()) -> str:
    count, *events = wording.chief_events(summary)
    lines = [
        *wording.answer(summary, more),
        count,
        *(Sentence("", f"{offset} {text}") for offset, text, _ in events),
        *wording.background(summary),
        *wording.gauged_for(summary),
        Sentence("", wording.caveats(summary)),
    ]
    ladder = [(bar.label, bar.value, wording.share_text(bar)) for bar in wording.ladder(summary)]
    figures = [(label, *cells, unit) for label, cells, unit in statistics.key_rows(summary)]
    grids = (
        Grid(("Compute", "Rate", "Of peak"), ladder),
        Grid((statistics.key_rows_time(summary), *Statistics._fields, "unit"), figures),
    )
    return joined(
        heading(summary.name),
        sentences(lines),
        phases.markdown(summary),
        *(grid.markdown() for grid in grids if grid.rows),
    )


def render_phases(summary: Summary) -> str:
    return joined(heading(summary.name), phases.markdown(summary))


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
