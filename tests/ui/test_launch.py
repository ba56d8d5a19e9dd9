"""The dashboard as a process: how it starts, and how it ends."""

import os
import signal
import socket

import psutil
import pytest

import jettop as api
from tests import boards
from tests.sources.tegrastats.lines import OLD_TX2
from tests.ui.terminal import JETTOP, Terminal
from tests.waiting import DEADLINE_S


@pytest.mark.parametrize("ending", ["q", "\x03", signal.SIGTERM, signal.SIGINT])
def test_every_exit_restores_the_terminal(ending):
    with Terminal("jettop demo") as terminal:
        terminal.shows("Achieved")
        terminal.type(ending) if isinstance(ending, str) else terminal.process.send_signal(ending)
        assert terminal.status() == 0
        assert terminal.restored


def test_a_machine_that_is_no_jetson_gets_the_demo_with_the_reason():
    if os.path.exists("/etc/nv_tegra_release"):
        pytest.skip("this is a Jetson")
    with Terminal("jettop") as terminal:
        terminal.shows("not a Jetson")
        assert "SIMULATED" in terminal.text


def test_a_root_without_a_board_is_an_error_and_never_the_demo(tmp_path):
    with Terminal(f"jettop --root {tmp_path}") as terminal:
        assert terminal.status() == 1
        assert "no Jetson under" in terminal.text


def test_piped_input_is_shown_live_with_the_keyboard_working_and_then_as_stale():
    with Terminal(f"(echo '{OLD_TX2}'; sleep 600) | jettop") as terminal:
        terminal.shows("Achieved ≤ 155 GFLOPS")
        terminal.type("p")
        terminal.shows("FP64")
        terminal.shows("STALE")


def test_replay_reads_standard_input():
    with Terminal(f"yes '{OLD_TX2}' | head -100 | jettop replay - --speed 50") as terminal:
        terminal.shows("1:39 / 1:39")
        terminal.type("q")
        assert terminal.status() == 0


def test_replay_shows_what_it_left_out_of_a_log(tmp_path):
    (tmp_path / "jtop.csv").write_text("time,GPU,stage\n2025-04-16 23:00:00,5,1\n")
    with Terminal("jettop replay jtop.csv", cwd=tmp_path) as terminal:
        terminal.shows("jtop.csv")
        terminal.type("7")
        terminal.shows("left out: stage")


def test_a_numpy_that_ends_the_process_under_a_cap_leaves_the_terminal_whole(tmp_path):
    (tmp_path / "numpy.py").write_text("import os; os._exit(7)")  # as OpenBLAS does where it finds no room
    (tmp_path / "run.log").write_text(f"{OLD_TX2}\n" * 30_000)
    with Terminal("ulimit -v 8000000; jettop replay run.log", cwd=tmp_path) as terminal:
        assert (terminal.status(), terminal.restored) == (7, True)


def test_replay_follows_a_growing_file(tmp_path):
    log = tmp_path / "run.log"
    log.write_text(f"{OLD_TX2}\n" * 5)
    with Terminal(f"jettop replay --follow {log}") as terminal:
        terminal.shows("FOLLOWING")
        with log.open("a") as file:
            file.write(f"{OLD_TX2.replace('36%', '77%')}\n" * 5)
        terminal.shows("77%")


@pytest.mark.parametrize("command", [[], ["demo"], ["ssh", "robot"]])
def test_without_a_terminal_it_says_what_to_use(jettop, command):
    said = jettop(*command, status=2).stderr
    assert "ssh -t" in said
    assert "jettop snapshot" in said


@pytest.mark.parametrize("content", [None, b"", bytes(range(256)) * 64])
def test_a_missing_empty_or_binary_file_gets_one_line(jettop, tmp_path, content):
    log = tmp_path / "run.log"
    if content is not None:
        log.write_bytes(content)
    (line,) = jettop("replay", log, status=1).stderr.splitlines()
    assert "run.log" in line


def test_a_board_moves_and_a_dropped_link_leaves_its_recording_whole(tmp_path):
    root = boards.unpack("orin-nano", tmp_path / "board")
    (load,) = [path for path in root.rglob("load") if path.is_file()][:1]
    with Terminal(f"jettop --root {root} --interval 100ms", cwd=tmp_path) as terminal:
        terminal.shows("LIVE")
        terminal.type("r")
        terminal.shows("REC")
        load.write_text("730\n")
        terminal.shows("73%")
        terminal.hang_up()
        terminal.status()
    (recording,) = tmp_path.glob("*.jettop")
    assert list(api.read(recording))[-1]["gpu.load_pct"] == 73


def test_it_survives_a_storm_of_resizes_and_a_suspension():
    with Terminal("jettop demo --interval 100ms") as terminal:
        terminal.shows("Achieved")
        for step in range(120):
            terminal.resize(1 + step * 37 % 200, 1 + step * 11 % 50)
            terminal.type(str(1 + step % 9))
        terminal.resize(80, 24)
        terminal.type("2")
        terminal.shows("Rail gating")
        process = psutil.Process(terminal.process.pid)
        process.send_signal(signal.SIGTSTP)
        terminal.until(lambda: process.status() == psutil.STATUS_STOPPED and terminal.restored)
        process.send_signal(signal.SIGCONT)
        terminal.until(lambda: not terminal.restored)
        terminal.type("3")
        terminal.shows("cores online")


@pytest.mark.parametrize(
    "env", [{"LC_ALL": "C"}, {"LC_ALL": "xx_XX.KOI8-R", "PYTHONUTF8": "0"}, {"TERM": "linux"}]
)
def test_a_terminal_without_unicode_gets_ascii(env):
    with Terminal("jettop demo", **env) as terminal:
        terminal.shows("<=")
        terminal.shows("? help")
        assert terminal.output.isascii()


@pytest.mark.parametrize(
    ("env", "unwanted"),
    [
        ({"NO_COLOR": "1"}, [b"38;", b"[32m"]),
        ({"TERM": "xterm", "COLORTERM": ""}, [b"38;"]),
        ({"COLORTERM": ""}, [b"38;2;"]),
    ],
)
def test_it_sends_only_the_colours_that_the_terminal_has(env, unwanted):
    with Terminal("jettop demo", **env) as terminal:
        terminal.shows("? help")
        assert not any(code in terminal.output for code in unwanted)


def test_a_theme_and_precision_picked_by_key_last_until_exit(private_home):
    for keys in ("pptq", "q"):
        with Terminal(f"echo '{OLD_TX2}' | jettop replay -") as terminal:
            terminal.shows("FP16")
            assert terminal.screen.buffer[0][0].bg != "ffffff"
            terminal.type(keys)
            assert terminal.status() == 0
    assert not list(private_home.iterdir())


def test_the_config_file_sets_the_look_and_is_never_rewritten(config_file):
    written = "# mine\ntheme: light\nascii: yes\nprecision: FP32\n"
    config_file.write_text(written)
    with Terminal(f"echo '{OLD_TX2}' | jettop replay -") as terminal:
        terminal.shows("FP32")
        assert terminal.screen.buffer[0][0].bg == "ffffff"
        assert bytes(terminal.output).isascii()
        terminal.type("ptq")
        assert terminal.status() == 0
    assert config_file.read_text() == written


def test_keys_that_come_in_a_burst_close_only_the_dialog():
    with Terminal("jettop demo") as terminal:
        terminal.shows("Achieved")
        terminal.type("g")
        terminal.shows("Go to")
        terminal.type("5s\r\r\r")
        terminal.shows("PAUSED")
        terminal.type("q")
        assert terminal.status() == 0


def test_a_capture_is_not_shown_as_live():
    with Terminal(f"jettop --root {boards.path_of('nano')}") as terminal:
        terminal.shows("CAPTURE")
        terminal.shows("GFLOPS")


def test_ctrl_z_stops_a_whole_pipeline_and_fg_brings_it_back():
    with Terminal("exec bash --norc -i", HISTFILE="") as terminal:
        terminal.type(f"(while :; do echo '{OLD_TX2}'; sleep 0.2; done) | {JETTOP}\r")
        terminal.shows("Achieved")
        terminal.type("\x1a")
        terminal.shows("Stopped")
        terminal.type("fg\r")
        terminal.until(lambda: terminal.output.count(b"\x1b[?1049h") == 2)
        terminal.type("3")
        terminal.shows("cores online")
        terminal.type("q")
        terminal.until(lambda: terminal.output.count(b"\x1b[?1049l") == 2)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_only_an_https_server_costs_the_memory_of_tls(tmp_path, scheme):
    root = boards.unpack("orin-nano", tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(DEADLINE_S)
        url = f"{scheme}://127.0.0.1:{listener.getsockname()[1]}"
        with Terminal(f"jettop --root {root} --server {url}") as terminal, listener.accept()[0] as asked:
            assert asked.recv(1) == {"http": b"G", "https": b"\x16"}[scheme]  # GET, or a TLS handshake
            mapped = [each.path for each in psutil.Process(terminal.process.pid).memory_maps()]
            assert scheme == "https" or not [path for path in mapped if "/_ssl." in path]
