import pytest
from hypothesis import given
from hypothesis import strategies as st

from jettop.doctor import examine
from jettop.model.errors import JettopError, NoBoardError
from jettop.sources.board import capture
from jettop.sources.board.files import DENIED, Failure, decode
from jettop.sources.opening import SourceOptions, open_board
from tests import boards
from tests.sources.board.conftest import settled

VERSION_1 = r"""# jettop capture 1
# a comment

/proc/device-tree/compatible = nvidia,p3767-0005\x00nvidia,tegra234
/sys/a\x20b = back\x5cslash
/sys/empty =
/sys/gated ! EAGAIN
/proc/table =
| one  two
|
|   three
"""


def sample_of(root):
    return settled(open_board(SourceOptions(root=root)))[0]


@pytest.mark.parametrize("content", [VERSION_1, "\ufeff" + VERSION_1.replace("\n", " \r\n")])
def test_version_1_reads_as_documented_even_after_a_paste(tmp_path, content):
    (tmp_path / "board.txt").write_bytes(content.encode())
    assert capture.load(tmp_path / "board.txt") == [
        ("/proc/device-tree/compatible", "nvidia,p3767-0005\0nvidia,tegra234"),
        ("/sys/a b", "back\\slash"),
        ("/sys/empty", ""),
        ("/sys/gated", Failure("EAGAIN")),
        ("/proc/table", "one  two\n\n  three"),
    ]


@given(st.lists(st.tuples(st.text(min_size=1).map("/".__add__), st.binary().map(decode) | st.just(DENIED))))
def test_any_text_survives_a_capture(tmp_path_factory, entries):
    file = tmp_path_factory.getbasetemp() / "round-trip.txt"
    file.write_text(capture.render(entries, "a comment"), encoding="ascii")
    assert capture.load(file) == entries


@pytest.mark.parametrize("name", boards.NAMES)
def test_a_capture_of_a_board_gives_the_same_sample(tmp_path, name):
    findings = examine(SourceOptions(root=boards.path_of(name)), capture_to=tmp_path / "again.txt")
    original, copy = sample_of(boards.path_of(name)), sample_of(tmp_path / "again.txt")
    assert dict(copy) == dict(original)
    assert {**copy.facts, "board.booted": ""} == {**original.facts, "board.booted": ""}
    assert examine(SourceOptions(root=tmp_path / "again.txt"))[1:] == findings[1:]


def test_a_capture_leaves_out_whose_board_it_is(tmp_path):
    root = boards.unpack("agx-orin-30w", tmp_path / "board")
    private = {
        "/etc/hostname": "private-host",
        "/proc/sys/kernel/hostname": "private-host",
        "/proc/sys/kernel/osrelease": "5.15.148-tegra-private",
        "/proc/device-tree/serial-number": "private",
        "/proc/sys/kernel/random/boot_id": "private",
        "/proc/vmstat": "private 1\noom_kill 3",
        "/proc/7/statm": "9000 9000",
        "/proc/7/status": "Name:\tprivate\nVmRSS:\t9000000 kB",
        "/etc/nv_boot_control.conf": "TNSPEC 3701-500-0005-M.0-1-1-private-\nTEGRA_OTA_BOOT_DEVICE private",
        "/etc/nvpmodel.conf": "# by private\n< POWER_MODEL ID=2 NAME=MINE > # private\nX /home/private/x",
        "/etc/nvfancontrol.conf": "# private\nFAN_DEFAULT_PROFILE cool # private",
        "/sys/kernel/debug/nvmap/iovmm/clients": "user private 12 1024K\ntotal 1024K",
        "/var/lib/dpkg/status": "Package: nvidia-l4t-core\nMaintainer: private\nVersion: 36.3.0",
    }
    for path, text in private.items():
        boards.write(root, path, text)
    (root / "etc/nv_tegra_release").unlink()
    examine(SourceOptions(root=root), capture_to=tmp_path / "board.txt")
    assert "private" not in (tmp_path / "board.txt").read_text()
    sample = sample_of(tmp_path / "board.txt")
    assert [sample.facts[name] for name in ("power.mode", "board.l4t", "fan.profile")] == [
        "MINE",
        "36.3.0",
        "cool",
    ]
    assert (sample["gpu.memory_mib"], sample["ram.oom_kills"]) == (1, 3)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "not a capture"),
        (b"\x7fELF\0\0\xff", "not a capture"),
        (b"# jettop capture 2\n", "upgrade jettop"),
        (b"# jettop capture 1\n/sys/x = 1\nstray\n", "line 3"),
        (b"# jettop capture 1\n" + b"#\n" * 2**20, "over 1 MiB"),
    ],
    ids=["empty", "binary", "newer", "damaged", "huge"],
)
def test_a_bad_capture_is_refused_in_a_line(tmp_path, content, complaint):
    (tmp_path / "bad.txt").write_bytes(content)
    with pytest.raises(JettopError, match=complaint):
        open_board(SourceOptions(root=tmp_path / "bad.txt"))


def test_a_capture_of_no_jetson_is_no_board(tmp_path):
    (tmp_path / "pc.txt").write_text("# jettop capture 1\n/proc/uptime = 1 1\n")
    with pytest.raises(NoBoardError):
        open_board(SourceOptions(root=tmp_path / "pc.txt"))
