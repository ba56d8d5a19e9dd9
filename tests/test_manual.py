"""The manual's `console` blocks are run, and must print what they show. `…` stands for anything left out.

A page's blocks run in order at 80 columns, in one folder that has `examples`. Words after `console` say what
more a block needs:

    live    `jettop` reads tests/boards/orin-nano.txt, and numbers may differ
    torch   `python` is the last of JETTOP_TEST_PYTHONS
    llama   JETTOP_TEST_LLAMA is on the PATH, and its server has a tiny model.gguf at what the page calls 8080

A block that opens with `text screen COMMAND` holds lines of that dashboard, whose numbers may differ too.
UPDATE_SNAPSHOTS=1 writes the whole output of each command that differs into its page.
"""

import os
import re
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests import boards
from tests.probe.conftest import PYTHONS
from tests.ui.terminal import JETTOP, Terminal
from tests.workloads.models import write_model
from tests.workloads.real.serving import serve

ROOT = Path(__file__).parents[1]
PAGES = sorted(ROOT.glob("docs/*.md"))
LLAMA = os.environ.get("JETTOP_TEST_LLAMA")
AT_HAND = {"live": True, "torch": PYTHONS, "llama": LLAMA}

BLOCK = re.compile(r"^```(?:console|text screen)\b(.*)\n((?s:.*?))^```$", re.M)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)
NUMBER = r"\d+(?:[.,]\d+)*"
SHIM = f"""
jettop() {{
    case $LIVE:$1 in
        1:snapshot|1:record|1:run|1:serve|1:doctor|1:set|1:bench) set -- "$1" --root "$BOARD" "${{@:2}}";;
    esac
    PYTHONPATH=$SOURCE {JETTOP} "$@"
}}
"""


def matches(shown, printed, live=False):
    pattern = re.escape(shown.strip()).replace("\\\n…\\\n", "\\\n…")  # a line of its own may stand for none
    if live:  # other numbers move the columns and the ends of lines
        pattern = re.sub(r"(?:\\\s)+", r"\\s+", re.sub(r"\d+(?:(?:\\\.|,)\d+)*", lambda _: NUMBER, pattern))
    return re.fullmatch(pattern.replace("…", ".*?"), re.sub(r" +$", "", printed, flags=re.M).strip(), re.S)


def run(command, folder, env):
    done = subprocess.run(
        ["bash", "-c", SHIM + command],
        cwd=folder,
        env={**os.environ, "COLUMNS": "80", "LC_ALL": "C.UTF-8", "PYTHONUNBUFFERED": "1", **env},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    return done.stdout


def supply(needs, folder, stack):
    """The environment of a block."""
    env = {"SOURCE": str(ROOT), "PATH": os.environ["PATH"]}
    if "live" in needs:
        env |= {"LIVE": "1", "BOARD": str(folder.parent / "board")}
        if not os.path.exists(env["BOARD"]):
            boards.unpack("orin-nano", Path(env["BOARD"]))
    if "torch" in needs:
        env["PATH"] = f"{Path(PYTHONS[-1]).parent}:{env['PATH']}"
    if "llama" in needs:
        write_model(folder / "model.gguf")
        env["PATH"] = f"{LLAMA}:{env['PATH']}"
        env["JETTOP_SERVER"] = stack.enter_context(serve(Path(LLAMA), folder, "--metrics"))
    return env


def differences(block, folder):
    """Each command that prints something else: where the page shows its output, and what it printed."""
    needs = block[1].split()
    commands = list(COMMAND.finditer(block.string, *block.span(2)))
    assert commands, f"a console block has no command: {block[0]}"
    with ExitStack() as stack:
        env = supply(needs, folder, stack)
        for command in commands:
            line = command[1].replace("http://localhost:8080", env.get("JETTOP_SERVER", ""))
            printed = run(line, folder, env)
            if not matches(command[2], printed, "live" in needs):
                yield command, printed


def check_screen(block, folder):
    with Terminal(block[1], cwd=folder, PYTHONPATH=str(ROOT)) as terminal:
        terminal.until(lambda: matches(f"…{block[2].strip()}…", terminal.text, live=True))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.stem
)
def test_a_page_shows_what_its_commands_print(page, tmp_path):
    folder = shutil.copytree(ROOT / "examples", tmp_path / "home/examples").parent
    text, wrong, lacking = page.read_text("utf-8"), [], set()
    for block in BLOCK.finditer(text):
        if block[0].startswith("```text"):
            check_screen(block, folder)
        elif absent := {need for need in block[1].split() if not AT_HAND[need]}:
            lacking |= absent
        else:
            wrong += differences(block, folder)

    if wrong and os.environ.get("UPDATE_SNAPSHOTS"):
        for command, printed in reversed(wrong):
            text = text[: command.start(2)] + printed + text[command.end(2) :]
        page.write_text(text, "utf-8")
    elif wrong:
        pytest.fail("\n".join(f"{command[0]}\nbut it printed:\n{printed}" for command, printed in wrong))
    if lacking:
        pytest.skip(f"the rest passed, but a block needs {', '.join(sorted(lacking))}; see .ci/libraries")


@pytest.mark.parametrize(
    ("shown", "live", "expected"),
    [
        ("Power  7.5 W\nHeat  50°C\nEnd", False, True),
        ("Power  7.6 W\nHeat  50°C\nEnd", False, False),
        ("Power  7.5 W\nEnd", False, False),
        ("Power …\n…\nEnd", False, True),
        ("…\nHeat  50°C\n…\nEnd", False, True),
        ("Power 17.25 W\nHeat 9°C\nEnd", True, True),
        ("Power  7.5 mW\nHeat  50°C\nEnd", True, False),
        ("", True, False),
    ],
)
def test_only_what_is_left_out_may_differ(shown, live, expected):
    assert bool(matches(shown, "Power  7.5 W\nHeat  50°C\nEnd\n", live)) == expected
