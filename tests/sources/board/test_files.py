import os
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from jettop.sources.board.files import Plan, Texts
from jettop.sources.board.local import LocalFiles
from tests import boards
from tests.waiting import until

PATHS = ["/a/zone2/temp", "/a/zone10/temp", "/a/zone2/deep/temp", "/a/zonex/temp", "/b/zone3/temp"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("/a/zone*/temp", ["/a/zone2/temp", "/a/zone10/temp", "/a/zonex/temp"]),
        ("/*/zone[0-9]/temp", ["/a/zone2/temp", "/b/zone3/temp"]),
        ("/a/*/*/t*", ["/a/zone2/deep/temp"]),
        ("/*/temp", []),
    ],
)
def test_a_pattern_means_what_it_does_in_a_shell_and_never_crosses_a_slash(tmp_path, pattern, expected):
    for path in PATHS:
        boards.write(tmp_path, path, 1)
    assert Texts.fromkeys(PATHS, "1").matching(pattern) == expected
    with closing(LocalFiles(tmp_path, 1)) as files:
        assert files.fetch([pattern]).keys() == set(expected)


def checked(files, plan):
    while (frame := files.next_frame(plan)).checked is None:
        pass
    return frame.checked


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_checks_notice_a_kernel_file_that_changes_or_goes():
    with (
        closing(LocalFiles(Path("/"), 0.001)) as files,
        subprocess.Popen(["sh", "-c", "read name; printf $name >/proc/$$/comm; echo; read end"],
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as shell,
    ):  # fmt: skip
        plan = Plan((), (path := f"/proc/{shell.pid}/comm",))
        assert checked(files, plan) == {path: "sh"}
        shell.stdin.write(b"renamed\n")
        shell.stdout.readline()
        assert checked(files, plan) == {path: "renamed"}
        shell.communicate()
        assert checked(files, plan).text(path) == ""


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_checked_kernel_file_stays_open_for_as_long_as_it_exists():
    def is_open():
        return any(f"/task/{thread.native_id}/" in link for link in map(os.path.realpath, links.iterdir()))

    links, done = Path("/proc/self/fd"), threading.Event()
    thread = threading.Thread(target=done.wait, daemon=True)
    thread.start()
    plan = Plan((), ("/proc/self/task/*/comm",))
    with closing(LocalFiles(Path("/"), 0.001)) as files:
        checked(files, plan)
        assert is_open()
        done.set()
        until(lambda: checked(files, plan) and not is_open())


def test_on_the_board_itself_a_replaced_file_shows_at_once_and_a_changed_link_with_the_checks(tmp_path):
    status, link = boards.write(tmp_path, "status", "old"), tmp_path / "link"
    link.symlink_to(boards.write(tmp_path, "first", 1))
    plan = Plan((str(status),), (str(link),))
    with closing(LocalFiles(Path("/"), 0.001)) as files:
        assert checked(files, plan) == {str(link): "1"}
        files.next_frame(plan)
        boards.write(tmp_path, "status", "new")
        assert files.next_frame(plan).texts == {str(status): "new"}
        link.unlink()
        link.symlink_to(boards.write(tmp_path, "second", 2))
        assert checked(files, plan) == {str(link): "2"}
