"""The table of runs as text that fits the terminal, and as Markdown."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from rich.text import Text

from jettop.analysis.comparison import Comparison
from jettop.analysis.run_names import shared_start
from jettop.model.units import counted, printable
from jettop.outputs.runs import wording
from jettop.outputs.runs.columns import UNKNOWN, Column, as_grid, columns_of
from jettop.outputs.summary import markdown
from jettop.outputs.summary.text import wrapped
from jettop.outputs.summary.wording import Sentence

_MOST_OUTCOMES, _MOST_NOTES, _MOST_SETUPS = 4, 3, 6
_FOLLOW_THE_MODE = ("gpu_mhz", "emc_mhz", "cpu_mhz", "cores", "sms")
# What a narrow terminal does without, in that order.
_SPARE = {
    "ram_used_mib": "RAM",
    "hottest_c": "temperature",
    "duration_s": "time",
    "cpu_load_pct": "CPU load",
    "latency_p50_s": "latency",
    "share_of_bandwidth": "share of bandwidth",
    "share_of_peak": "share of peak",
    "gpu_load_pct": "GPU load",
    "sms": "SMs",
    "emc_mhz": "EMC clock",
    "cpu_mhz": "CPU clock",
    "cores": "cores",
    "device": "device",
}


def as_text(table: Comparison, width: int) -> Text:
    lines, legend = min(_layouts(table), key=lambda each: sum(line.cell_len > width for line in each[0]))
    lines[1].stylize("dim")
    outcomes, notes = wording.best(table), wording.notes(table)
    shown = max(_MOST_NOTES, sum(note.alarm for note in notes))
    if hidden := notes[shown + 1 :] and notes[shown:]:
        notes[shown:] = [Sentence("", f"--format markdown has {counted(len(hidden), 'more note')}.")]
    below = [*outcomes * (len(outcomes) <= _MOST_OUTCOMES), *wording.key(table), *legend, *notes]
    head = [Text(wording.title(table), "bold cyan"), *wrapped(wording.simulated(table), width)]
    return Text("\n").join([*head, *lines, *[Text()] * bool(below), *wrapped(below, width)])


def as_markdown(table: Comparison) -> str:
    below = [*wording.best(table), *wording.key(table), *wording.notes(table)]
    return markdown.joined(
        markdown.heading(wording.title(table)),
        markdown.sentences(wording.simulated(table)),
        as_grid(columns_of(table)).markdown(),
        markdown.sentences(below),
    )


def _layouts(table: Comparison) -> Iterator[tuple[list[Text], list[Sentence]]]:
    """From the fullest to the narrowest, each with the sentences that make up for what it lacks."""

    def lines(columns: Sequence[Column]) -> list[Text]:
        return list(as_grid(columns, stacked=True).text())

    columns = columns_of(table, brief=True)
    yield lines(columns), []
    columns, legend = _without_followers(columns, len(table.rows))
    yield lines(columns), legend
    columns = [each for each in columns if not _is_in_the_names(each, table)]
    yield lines(columns), legend
    names, shared = _trimmed(columns[0].cells[: len(table.rows)])
    columns[0] = columns[0]._replace(unit=shared, cells=[*names, *columns[0].cells[len(names) :]])
    yield lines(columns), legend
    dropped = []
    for key in (key for key in _SPARE if any(column.key == key for column in columns)):
        columns = [column for column in columns if column.key != key]
        dropped.append(_SPARE[key])
        yield (
            lines(columns),
            [*legend, Sentence("Not shown", f"--format markdown also has {', '.join(dropped)}.")],
        )


def _without_followers(columns: list[Column], count: int) -> tuple[list[Column], list[Sentence]]:
    """A mode sets clocks, cores and SMs together. One column then stands for them, with a legend."""
    leaders = [each for each in columns if each.key in ("power_mode", *_FOLLOW_THE_MODE)]
    for leader in (each for each in leaders if len(set(each.cells[:count])) <= _MOST_SETUPS):
        followers = [
            each
            for each in leaders
            if each.key in _FOLLOW_THE_MODE
            and each is not leader
            and len({*zip(leader.cells, each.cells, strict=True)}) == len({*leader.cells})
        ]
        if followers:
            legend = defaultdict[str, list[str]](list)
            for value, row in {value: row for row, value in enumerate(leader.cells[:count])}.items():
                known = (each for each in followers if each.cells[row] != UNKNOWN)
                legend[", ".join(wording.setting_words(each.key, each.cells[row]) for each in known)].append(
                    value
                )
            texts = (
                f"{wording.setting_words(leader.key, ' or '.join(values))}: {words}"
                for words, values in legend.items()
                if words
            )
            sentences = [Sentence("" if n else "Settings", printable(text)) for n, text in enumerate(texts)]
            return [each for each in columns if each not in followers], sentences
    return columns, []


def _is_in_the_names(column: Column, table: Comparison) -> bool:
    pattern = {"precision": "{}", "batch": r"(?<![a-z])b(s|atch)?[-_= ]?{}(?!\d)"}.get(column.key)
    pairs = zip(column.cells, table.rows, strict=False)
    return pattern is not None and all(
        re.search(pattern.format(re.escape(cell)), row.name, re.IGNORECASE) for cell, row in pairs
    )


def _trimmed(names: Sequence[str]) -> tuple[Sequence[str], str]:
    """Without the words that all begin or end with, and those words around a `*`."""
    words = [re.findall(r"[-_. /]|[^-_. /]+", name) for name in names]
    start = "".join(shared_start([each[:-1] for each in words]))
    rests = [re.findall(r"[-_. /]|[^-_. /]+", name[len(start) :]) for name in names]
    end = "".join(shared_start([each[:0:-1] for each in rests])[::-1])
    if not start + end:
        return names, ""
    return [name[len(start) : len(name) - len(end)] for name in names], f"{start}*{end}"
