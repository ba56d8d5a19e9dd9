"""The command that changes a board: `set`."""

from collections.abc import Iterator
from textwrap import fill

import click

from jettop.cli.command import command_with_examples
from jettop.control.controls import GROUPS, Action, this_board
from jettop.model.errors import JettopError, MisuseError
from jettop.model.units import printable


def _complete_value(context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    try:
        actions = this_board().actions()
    except JettopError:
        return []
    labels = (action.label for action in actions if action.group == context.params["group"])
    return [label for label in labels if label.lower().startswith(typed.lower())]


@command_with_examples(
    "jettop set              what this board offers",
    "jettop set mode 30w",
    "jettop set clocks on",
    "jettop set fan 80",
    "jettop set fan auto",
)
@click.argument("group", type=click.Choice(list(GROUPS)), required=False)
@click.argument("value", required=False, shell_complete=_complete_value)
# Taken only to be refused, with the reason.
@click.option("--root", hidden=True)
@click.option("--ssh", "host", hidden=True)
def set_command(group: str | None, value: str | None, root: str | None, host: str | None) -> None:
    """Change this board, and print the state that is read back.

    \b
      mode NAME                  a power mode, by name or number
      clocks on|off              lock the clocks at their top, or release them
      fan PERCENT|auto|PROFILE   a fixed speed, or back to automatic
      caches drop                empty the page cache

    Without a value, lists the choices. sudo is called only for the change itself. The board is never
    rebooted: a mode that needs a reboot is explained.
    """
    if root is not None:
        raise MisuseError("nothing is changed under --root; run 'jettop set' on the board itself")
    if host is not None:
        raise MisuseError("nothing is changed through --ssh; log in to the board, and run 'jettop set' there")

    controls = this_board()
    if group and value is not None:
        print(controls.find(group, value).apply(may_prompt=True))
        return
    actions = controls.actions()
    reasons: dict[str, int] = {}
    for name in [group] if group else GROUPS:
        print(f"{GROUPS[name]} (jettop set {name} …)")
        for line in _choices([action for action in actions if action.group == name], reasons):
            print(f"  {line}".rstrip())
    for reason, number in reasons.items():
        print("\n" + fill(f"[{number}] {printable(reason)}", 79, subsequent_indent="    "))


def _choices(actions: list[Action], reasons: dict[str, int]) -> Iterator[str]:
    """Many choices share the reason that they are not available, so each is given once, by number."""
    if not actions:
        yield "none on this board"
    for action in actions:
        notes = ["current"] if action.current else []
        if reason := (action.unavailable or "").partition("\n")[0]:
            notes.append(f"not available [{reasons.setdefault(reason, len(reasons) + 1)}]")
        yield f"{action.label:<{max(len(each.label) for each in actions)}}  {', '.join(notes)}"
