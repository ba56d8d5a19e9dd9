"""What the driver sends, and how it takes keys. JETTOP_SEEDS=50 tries more stories."""

import os
import random
import signal
import sys
import termios
from pathlib import Path

import psutil
import pyte
import pytest
from rich.color import ColorSystem
from rich.style import Style

from jettop.ui.cells import Cells, pen_for
from tests.sources.tegrastats.lines import OLD_TX2
from tests.ui.terminal import Terminal
from tests.waiting import tries

KEYS = [*"123459pt+-, ", "\t", "\x1b[D", "\x1b[B", "\x1b[F"]
DIALOGS = ["?", "d", "m", "g漢a字"]
SIZES = [(80, 24), (81, 24), (77, 21), (112, 33), (40, 9)]
ESCAPE = "\x1b[27u"  # as kitty sends it: a lone escape would merge with the key after it


def cells_of(screen):
    return [[screen.buffer[y][x] for x in range(screen.columns)] for y in range(screen.lines)]


class Story:
    """Things that happen to a real dashboard on an emulated terminal."""

    def __init__(self, terminal, chance, repaint):
        self.terminal, self.chance, self.repaint = terminal, chance, repaint
        terminal.until(lambda: terminal.screen.icon_name == "0")
        self.process = psutil.Process(terminal.process.pid)

    def sample(self):
        self.process.send_signal(signal.SIGUSR1)

    def key(self):
        self.terminal.type(self.chance.choice(KEYS))

    def dialog(self):
        self.terminal.type(ESCAPE + self.chance.choice(DIALOGS))

    def escape(self):
        self.terminal.type(ESCAPE)

    def resize(self):
        """Through a smaller size, which loses cells even if it ends on the size that it began with."""
        self.terminal.resize(20, 5)
        self.terminal.resize(*self.chance.choice(SIZES))

    def suspend(self):
        self.process.send_signal(self.chance.choice([signal.SIGTSTP, signal.SIGSTOP]))
        self.terminal.until(lambda: self.process.status() == psutil.STATUS_STOPPED)
        os.write(self.terminal._far_end, b"\x1b[0;31m\x1b[2J\x1b[H$ fg")
        self.process.resume()

    def stall(self):
        termios.tcflow(self.terminal._far_end, termios.TCOOFF)
        for _ in range(3):
            self.sample()
            self.key()
            self.terminal._read()
        termios.tcflow(self.terminal._far_end, termios.TCOON)

    def check(self):
        """A frame may be on its way, so this asks until they agree. Asking repairs no cell."""
        screen, wrong = self.terminal.screen, []
        for _ in tries(lambda: f"{self.terminal.text}\n\n{wrong[:5]}"):
            mark = screen.icon_name
            self.process.send_signal(signal.SIGUSR2)
            self.terminal.until(lambda mark=mark: screen.icon_name != mark)
            fresh = pyte.Screen(screen.columns, screen.lines)
            pyte.Stream(fresh).feed("\x1b[?7l" + self.repaint.read_text("utf-8"))
            rows = enumerate(zip(cells_of(screen), cells_of(fresh), strict=True))
            wrong[:] = [(y, a, b) for y, pair in rows for a, b in zip(*pair, strict=True) if a != b]
            if not wrong:
                return


@pytest.mark.parametrize("seed", range(int(os.environ.get("JETTOP_SEEDS", 1))))
def test_the_screen_equals_a_full_repaint_whatever_happens(tmp_path, seed):
    chance, repaint = random.Random(seed), tmp_path / "repaint"
    line = f"exec {sys.executable} -m tests.ui.scripted {seed} {repaint}"
    with Terminal(line, cwd=Path(__file__).parents[2], COLORTERM="truecolor") as terminal:
        story = Story(terminal, chance, repaint)
        events = [story.key, story.key, story.dialog, story.escape, story.resize, story.suspend, story.stall]
        for event in chance.sample(2 * events, 2 * len(events)):
            event()
            for _ in range(2):  # the first sample may meet the event half done
                story.sample()
                story.check()


def test_only_the_cells_that_differ_are_sent():
    cells = Cells(20, 2, ColorSystem.STANDARD)
    pens = 7 * pen_for(Style(bold=True)) + 6 * pen_for(Style(dim=True, color="red"))
    assert cells.update([(2, 1, "load 10 of 99", pens)]) == "\x1b[2;3H\x1b[0;1mload 10\x1b[22;2;31m of 99"
    assert cells.update([(2, 1, "load 10 of 99", pens)]) == ""
    assert cells.update([(2, 1, "load 17 of 98", pens)]) == "\x1b[2;9H\x1b[0;1m7\x1b[5C\x1b[22;2;31m8"


def test_a_lone_escape_closes_a_dialog_and_a_click_turns_the_page():
    with Terminal("jettop demo") as terminal:
        terminal.shows("? help")
        column = terminal.screen.display[-1].index("CPU") + 1
        terminal.type("?")
        terminal.shows("The gauge")
        terminal.type("\x1b")
        terminal.until(lambda: "The gauge" not in terminal.text)
        terminal.type(f"\x1b[<0;{column};24M\x1b[<0;{column};24m")
        terminal.shows("cores online")


def test_q_ends_the_wait_for_a_pipe_that_sends_nothing(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with Terminal("jettop 0<>pipe", cwd=tmp_path) as terminal:
        terminal.shows("Waiting for a sample from standard input; q quits")
        terminal.type("q")
        assert terminal.status() == 0
        assert terminal.restored


def test_the_program_that_feeds_the_pipe_gets_its_password_even_with_a_q_in_it(tmp_path):
    os.mkfifo(tmp_path / "go")
    ask = "import getpass; open('go').close(); assert getpass.getpass() == 'quiq'"
    line = f"({sys.executable} -c \"{ask}\" && echo '{OLD_TX2}' && sleep 600) | jettop"
    with Terminal(line, cwd=tmp_path) as terminal:
        terminal.shows("Waiting for a sample from standard input")
        (tmp_path / "go").write_text("")
        terminal.shows("Password:")
        terminal.type("quiq\r")
        terminal.shows("Achieved")
        terminal.type("q")
        terminal.until(lambda: terminal.restored)
