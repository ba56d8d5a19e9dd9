"""No option is dropped in silence."""

import json
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from jettop import read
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


def test_every_command_refuses_an_empty_value():
    for words, option in [*options_with_a_value(), (("export",), "--metrics"), (("serve",), "--server")]:
        assert f"{option} is empty" in CliRunner().invoke(group, [*words, option, ""]).output, words


@pytest.mark.parametrize(
    ("words", "why"),
    [
        ("--mode 7W summary a.log", "options follow the command's name"),
        ("peak tk1 --ssh robot", "--ssh and the device tk1"),
        ("formats --device tk1 --root /", "--root and the device tk1"),
        ("peak tk1 --explain --json", "cannot go with --json"),
        ("replay a.log --loop --follow", "use one"),
        ("replay a.log --ops-per-item 1G", "needs --workload"),
        ("export a.log --server none", "No such option"),
        ("run --count -- trtexec", "--count is for Python programs"),
        ("run --count --onnx absent.onnx -- true", "No such file"),
        ("snapshot --sudo", "--sudo goes with --ssh"),
    ],
)
def test_an_option_that_could_not_apply_is_refused(words, why):
    result = CliRunner().invoke(group, words.split())
    assert result.exit_code
    assert why in result.output + str(result.exception)


@pytest.mark.parametrize(
    ("text", "is_used"),
    [
        (LINE * 2, True),
        (f"05-04-2026 14:00:00 {LINE}05-04-2026 14:00:01 {LINE}", False),
        (f"{LINE}05-04-2026 14:00:01 {LINE}", True),
        ("GPU,Power TOT,CPU1\n5,5000,3\n6,5000,3\n", True),
        ("time,GPU,Power TOT\n2026-05-04 14:00:00,5,5000\n2026-05-04 14:00:01,6,5000\n", False),
        ((Path(__file__).parents[1] / "sources/recording/version-1.jettop").read_text(), False),
    ],
    ids=["bare", "stamped", "both", "bare table", "dated table", "recording"],
)
def test_an_interval_that_a_log_does_not_need_is_noted(tmp_path, text, is_used):
    (path := tmp_path / "log").write_text(text)
    assert ("--interval is not used" in str(read(path, interval=2).summary()["notes"])) != is_used
    assert not read(path).notes
