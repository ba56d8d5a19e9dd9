"""The `demo` command. It stands apart so that the other dashboards start without its scenarios."""

from dataclasses import replace

import click

from jettop.cli import options
from jettop.cli.command import command_with_examples
from jettop.runtime.session import Session
from jettop.sources.demo.scenarios import SCENARIOS
from jettop.sources.opening import SourceOptions, open_source
from jettop.ui import terminal
from jettop.ui.launch import Appearance, show


@command_with_examples(
    *(f"jettop demo {name:<9} {each.story}" for name, each in SCENARIOS.items()),
    "jettop demo thermal --device orin-nano-8gb-super",
)
@click.argument("scenario", type=click.Choice(list(SCENARIOS), case_sensitive=False), required=False)
@options.interval
@options.overrides
@options.appearance
@options.as_source
def demo_command(scenario: str | None, appearance: Appearance, source: SourceOptions) -> None:
    """Show the dashboard of a simulated board."""

    demo = open_source(replace(source, demo=scenario or "vision"))
    terminal.require()
    show(Session(demo, source.overrides), appearance)
