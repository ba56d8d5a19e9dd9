"""The sentences around the table of runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from jettop.analysis.runs.comparison import Comparison, Contest, Row
from jettop.analysis.runs.means import RATE
from jettop.model.units import counted, printable, three_digits
from jettop.model.work import listed
from jettop.outputs.runs.columns import BEST, SETTINGS, unit_of
from jettop.outputs.summary.wording import Sentence
from jettop.outputs.wording import skipped_words
from jettop.specs.catalogue import all_devices


def title(table: Comparison) -> str:
    text = counted(table.run_count, "run")
    if [len(row.runs) for row in table.rows] != [1] * table.run_count:
        text += f" in {counted(len(table.rows), 'row')}"
    for key, word in (("device", "on"), ("power_mode", "in mode")):
        values = {getattr(row.settings, key) for row in table.rows if row.runs[0].samples}
        if len(values) == 1 and (value := values.pop()):
            text += f" {word} {_device_name(value) if key == 'device' else value}"
    return printable(text)


def _device_name(setting: str) -> str:
    """One that the catalogue lacks, as in a report from another machine, keeps its id."""
    its_id = setting.removesuffix("?")
    return (
        next((device.name for device in all_devices() if device.id == its_id), its_id)
        + setting[len(its_id) :]
    )


def simulated(table: Comparison) -> list[Sentence]:
    rows = [row for row in table.rows if row.runs[0].simulated]
    text = f"{_whose(rows, table)}These figures are not from a real board"
    return [Sentence("SIMULATED", text, alarm=True)] if rows else []


def best(table: Comparison) -> list[Sentence]:
    texts = (printable(_outcome(contest)) for contest in table.contests)
    return [Sentence("" if place else "Best", text) for place, text in enumerate(texts)]


def _outcome(contest: Contest) -> str:
    key, first, second, clear = contest
    ours, theirs = first.figures[key], second.figures[key]
    task = f" at {first.task.name}" if first.task and first.task.name else ""
    merit = "the fastest" if key == RATE else f"the least energy per {unit_of([first])}"
    if not clear:
        why = "as a bound cannot rank them" if ours.sign or theirs.sign else "within the spread"
        return f"{first.name} and {second.name} tie for {merit}{task}, {why}."
    ratio, least = ours.mean / theirs.mean, "at least " * bool(ours.sign or theirs.sign)
    if key != RATE:
        return f"{first.name} takes {merit}{task}, {least}{1 - ratio:.0%} less than {second.name}."
    lead = f"{three_digits(ratio)} times as fast as" if ratio >= 1.5 else f"{ratio - 1:.0%} faster than"
    return f"{first.name} is {merit}{task}, {least}{lead} {second.name}."


def key(table: Comparison) -> list[Sentence]:
    counts = {len(row.runs) for row in table.rows}
    marks = {
        f"{BEST} best for its work, beyond the spread": any(each.clear for each in table.contests),
        f"± half the range of {'n' if len(counts) > 1 else max(counts)} runs": max(counts) > 1,
    }
    text = "; ".join(mark for mark, is_used in marks.items() if is_used)
    return [Sentence("Key", text)] if text else []


def setting_words(key: str, value: str) -> str:
    """`EMC 2133 MHz`, `4 cores`, `INT8`"""
    name, unit = SETTINGS[key]
    return (
        f"{name} {value} {unit}"
        if unit
        else {"cores": f"{value} cores", "sms": f"{value} SMs"}.get(key, value)
    )


def notes(table: Comparison) -> list[Sentence]:
    """Each once, with the rows that it is about. Alarms come first, and then the commonest."""
    about = defaultdict[tuple[str, bool], list[Row]](list)
    for row in table.rows:
        for note in dict.fromkeys(_notes_of(row)):
            about[note].append(row)
    ranked = sorted(about.items(), key=lambda item: (not item[0][1], -len(item[1])))
    found = [
        Sentence("Warning" if alarm else "Note", printable(_whose(rows, table) + text), alarm)
        for (text, alarm), rows in ranked
    ]
    if len({tuple(run.energy.rails) for row in table.rows for run in row.runs if run.energy}) > 1:
        found.append(
            Sentence("Note", "Power is read on different rails, which cover more or less of a board.")
        )
    return found


def _notes_of(row: Row) -> Iterator[tuple[str, bool]]:
    for run in row.runs:
        if kinds := sorted({event.kind.replace("_", " ") for event in run.events if event.alarm}):
            yield f"Events: {', '.join(kinds)}.", True
        yield from ((note, run.overshoot and note[:-1] in run.caveats) for note in run.notes)
        if run.period_assumed:
            yield "With no timestamps, the time between samples is assumed; --interval sets it.", False
        if run.workloads and not (run.is_older or run.workloads[0].is_test):
            yield "Of several workloads, the row has those that lead; --json has each.", False
        if run.skipped_lines > run.samples / 10:
            yield f"Skipped {skipped_words(run.skipped_lines)}.", False


def _whose(rows: Sequence[Row], table: Comparison) -> str:
    if len(rows) == len(table.rows):
        return ""
    return f"{listed(row.name for row in rows) if len(rows) < 4 else counted(len(rows), 'row')}: "
