"""The manual's `console` blocks are run, and must print what they show. `…` stands for anything left out.

A page's blocks run in order at 80 columns, in one folder that has `examples`. Words after `console` say what
more a block needs:

    live    `jettop` reads tests/boards/orin-nano.txt, each test board is an ssh host, and figures may differ
    serve   `jettop serve` is at what the page calls localhost:9853
    torch   `python` is the last of JETTOP_TEST_PYTHONS
    llama   JETTOP_TEST_LLAMA is on the PATH, and serves a tiny model.gguf at "localhost:8080"

A block that opens with `text screen COMMAND` holds lines of that dashboard, and is `live` too.
UPDATE_SNAPSHOTS=1 writes the whole output of each command that differs into its page.
"""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests import boards
from tests.probe.conftest import PYTHONS
from tests.runtime.exporter.conftest import board, start_serve
from tests.ui.terminal import JETTOP, Terminal
from tests.waiting import until
from tests.workloads.models import write_model
from tests.workloads.real.serving import serve

__all__ = ["board", "start_serve"]  # fixtures

ROOT = Path(__file__).parents[1]
PAGES = sorted(ROOT.glob("docs/**/*.md"))
LLAMA = os.environ.get("JETTOP_TEST_LLAMA")
AT_HAND = {"live": True, "serve": shutil.which("curl"), "torch": PYTHONS, "llama": LLAMA}

BLOCK = re.compile(r"^```(?:console|text screen)\b(.*)\n((?s:.*?))^```$", re.M)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)
FIGURE = re.compile(r"\d[\d.,]*(?: [mkMGT]?(?=(?:J|s|FLOPS)\b))?")
DRAWING = re.compile(r"[\s█▄▀▆·━╸─]+")
SSH = """bash -c 'JETTOP_REMOTE_ROOT=$BOARDS/${@: -2:1} exec sh -c "${@: -1}"' ssh"""
SHIM = f"""
jettop() {{
    case ${{BOARDS:+live}}:$* in
        *--ssh*) ;;
        live:snapshot*|live:record*|live:run*|live:doctor*|live:bench*)
            set -- "$1" --root "$BOARDS/orin-nano" "${{@:2}}";;
    esac
    PYTHONPATH=$SOURCE {JETTOP} "$@"
}}
"""


def matches(shown, printed, live=False):
    printed = re.sub(r" +$", "", printed, flags=re.M)
    if live:  # other figures also move the bars, the columns and the ends of lines
        shown, printed = (DRAWING.sub(" ", FIGURE.sub("0", text)) for text in (shown, printed))
    parts = re.split(r"\s*…\s*", shown.strip())
    return re.fullmatch(".*?".join(map(re.escape, parts)), printed.strip(), re.S)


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


def with_boards(block, folder):
    """The environment of a live block."""
    root = folder.parent / "boards"
    for name in boards.NAMES:
        if (name == "orin-nano" or name in block[0]) and not (root / name).exists():
            boards.unpack(name, root / name)
    return {"BOARDS": str(root), "JETTOP_SSH": SSH}


def differences(block, folder, start_serve):
    """Each command that prints something else than the block shows, and what it printed."""
    needs, addresses = block[1].split(), {}
    commands = list(COMMAND.finditer(block.string, *block.span(2)))
    assert commands, f"a console block has no command: {block[0]}"
    env = {"SOURCE": str(ROOT), "PATH": os.environ["PATH"]}
    with ExitStack() as stack:
        if "live" in needs:
            env |= with_boards(block, folder)
        if "serve" in needs:
            server = start_serve(where=("--root", f"{env['BOARDS']}/orin-nano"))
            until(lambda: server.scrape()["jetson_up"])
            addresses["localhost:9853"] = server.address
        if "torch" in needs:
            env["PATH"] = f"{Path(PYTHONS[-1]).parent}:{env['PATH']}"
        if "llama" in needs:
            write_model(folder / "model.gguf")
            url = stack.enter_context(serve(Path(LLAMA), folder, "--metrics"))
            env |= {"PATH": f"{LLAMA}:{env['PATH']}", "JETTOP_SERVER": url}
            addresses["localhost:8080"] = url.removeprefix("http://")
        for command in commands:
            printed = run(re.sub(r"localhost:\d+", lambda port: addresses[port[0]], command[1]), folder, env)
            if not matches(command[2], printed, "live" in needs):
                yield command, printed


def check_screen(block, folder):
    with Terminal(block[1], cwd=folder, PYTHONPATH=str(ROOT), **with_boards(block, folder)) as terminal:
        terminal.until(lambda: matches(f"…{block[2]}…", terminal.text, live=True))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.stem
)
def test_a_page_shows_what_its_commands_print(page, tmp_path, start_serve):
    folder = shutil.copytree(ROOT / "examples", tmp_path / "home/examples").parent
    text, wrong, lacking = page.read_text("utf-8"), [], set()
    for block in BLOCK.finditer(text):
        if block[0].startswith("```text"):
            check_screen(block, folder)
        elif absent := {need for need in block[1].split() if not AT_HAND[need]}:
            lacking |= absent
        else:
            wrong += differences(block, folder, start_serve)

    if wrong and os.environ.get("UPDATE_SNAPSHOTS"):
        for command, printed in reversed(wrong):
            text = text[: command.start(2)] + printed + text[command.end(2) :]
        page.write_text(text, "utf-8")
    elif wrong:
        pytest.fail("\n".join(f"{command[0]}\nbut it printed:\n{printed}" for command, printed in wrong))
    if lacking:
        pytest.skip(f"the rest passed, but a block needs {', '.join(sorted(lacking))}; see .ci/libraries")


def test_the_script_of_the_examples_makes_all_of_their_logs(tmp_path):
    def logs(folder):
        return {file.relative_to(folder) for file in folder.rglob("*") if file.suffix in (".jettop", ".csv")}

    subprocess.run([sys.executable, "examples/make.py", tmp_path], cwd=ROOT, check=True)
    assert logs(tmp_path) == logs(ROOT / "examples")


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
