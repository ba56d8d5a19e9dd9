"""The verdict and its advice, as the gauge, the table of boards and a tiny terminal all show them."""

from jettop.analysis.windows import WINDOW_S
from jettop.ui import keys
from jettop.ui.draw.line import Line, first_fitting, wrapped
from jettop.ui.view_state import ViewState


def line(view: ViewState, width: int) -> Line:
    """As much of the verdict as fits on one line, and at least its title."""
    found = view.verdict
    if found is None:
        return []
    title = (f"▲ {found.title}", "alarm") if found.alarm else (found.title, "value")
    said = [title, (f": {found.evidence}", "text")]
    return first_fitting(width, [*said, (f" (last {WINDOW_S:.0f} s)", "dim")], said, [title])


def lines(view: ViewState, width: int) -> list[Line]:
    """The whole verdict. Evidence that does not fit beside the title goes under it."""
    first = line(view, width)
    if view.verdict and len(first) == 1:
        return [first, *wrapped(view.verdict.evidence, "text", width)]
    return [first]


def advice(view: ViewState) -> str:
    """`jettop set` changes the machine that it runs on, which is not always the board on screen."""
    found, source = view.verdict and view.verdict.advice, view.session.source
    if found and found.command and source.is_this_machine:
        return f"{found.text}: press {keys.CONTROLS[0].key}"
    if found and found.command and source.kind == "remote":
        return f"{found} (on the board)"
    return str(found or "")
