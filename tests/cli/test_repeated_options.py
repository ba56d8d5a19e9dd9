"""No option is dropped in silence."""

import json

import click
import pytest
from click.testing import CliRunner

from jettop.cli import COMMANDS
from jettop.cli import jettop as group

LINE = "RAM 2000/7620MB (lfb 4x4MB) CPU [1%@729,1%@729] GR3D_FREQ 50%@[306] VDD_IN 5000mW/5000mW\n"


def options_with_a_value():
    context = click.Context(group)
    commands = {(): group} | {(name,): group.get_command(context, name) for name in COMMANDS}
    for words, command in list(commands.items()):
        commands |= {(*words, name): each for name, each in getattr(command, "commands", {}).items()}
    for words, command in commands.items():
        for option in command.params:
            if isinstance(option, click.Option) and not (option.is_flag or option.multiple):
                yield words, option.opts[-1]


def test_every_command_refuses_a_second_value():
    for words, option in options_with_a_value():
        result = CliRunner().invoke(group, [*words, option, "a", option, "b"])
        assert f"{option} takes one value, and is given 2 times" in result.output, words


def test_a_commands_own_options_are_not_ours(jettop, tmp_path):
    refusal = jettop("run", "--root", tmp_path, "echo", "--mode", "a", "--mode", "b", status=1)
    assert "no Jetson under" in refusal.stderr


@pytest.fixture
def logs(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.log").write_text(LINE * 3)
    return ["summary", "--json", "--device", "orin-nano-8gb-super", tmp_path / "a.log", tmp_path / "b.log"]


def test_summary_gives_each_value_to_a_run_in_turn(jettop, logs):
    done = jettop(*logs, "--mode", "7W", "--mode", "MAXN_SUPER", "--interval", "1s", "--interval", "2s")
    runs = [(each["power_modes"], each["energy_j"]) for each in json.loads(done.stdout)]
    assert runs == [(["7W"], 10), (["MAXN_SUPER"], 20)]


def test_values_that_do_not_match_the_runs_are_refused(jettop, logs):
    refusal = jettop(*logs, *["--mode", "7W"] * 3, status=2)
    assert "--mode is given 3 times for 2 runs" in refusal.stderr
