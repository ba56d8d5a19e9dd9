"""Finding servers: among real processes, and in a made-up /proc for other users and containers."""

import json
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest

from jettop.workloads.gguf.header import read_file
from jettop.workloads.servers.machine import ThisMachine
from jettop.workloads.servers.place import Place
from jettop.workloads.servers.processes import Finder
from tests import boards
from tests.waiting import until
from tests.workloads.servers import stand_in
from tests.workloads.servers.conftest import PARAMETERS, OurMachine


def listening(port, uid=1000, inode=77, address="0100007F"):
    queues_and_timers = "00000000:00000000 00:00000000 00000000"
    return f"   0: {address}:{port:04X} 00000000:0000 0A {queues_and_timers} {uid:5} 0 {inode} 1\n"


class MadeUp:
    """One process. `held` is what its descriptors show, or None if they are another user's."""

    def __init__(self, command, sockets, held=("socket:[77]",), ours=None, uid=1000, devices=()):
        self.held, self.devices = held, devices
        self.files = {
            "/proc/9/cmdline": command.replace(" ", "\0") + "\0",
            "/proc/9/status": f"Name:\tx\nUid:\t{uid}\t{uid}\t{uid}\t{uid}\n",
            "/proc/9/net/tcp": sockets,
            "/proc/net/tcp": sockets if ours is None else ours,
        }

    is_running = ThisMachine.is_running

    def candidates(self):
        return [(9, "any")]

    def read(self, path, offset, size):
        if path not in self.files:
            raise FileNotFoundError
        return self.files[path].encode()

    def entries(self, folder):
        if folder == "/dev":
            return dict.fromkeys(self.devices, "")
        if self.held is None:
            raise PermissionError
        return dict(enumerate(self.held))


def found(*arguments, **options):
    return Finder(MadeUp(*arguments, **options)).find()


@pytest.mark.parametrize(
    ("command", "sockets", "options", "url"),
    [
        ("/opt/llama-server -m x", listening(8080), {}, "http://127.0.0.1:8080"),
        ("llama-server", listening(8080, inode=5) + listening(9000), {}, "http://127.0.0.1:9000"),
        ("llama-server --api-prefix /llm", listening(80, address="00000000"), {}, "http://127.0.0.1:80/llm"),
        ("llama-server --port 81", listening(81, address="0500A8C0"), {}, "http://192.168.0.5:81"),
        ("llama-server", listening(8080, address="0" * 24 + "01000000"), {}, "http://[::1]:8080"),
        ("llama-server --port 81", listening(81, uid=0), {"held": None, "uid": 0}, "http://127.0.0.1:81"),
        ("python3 /usr/bin/vllm serve m --port=81", listening(81), {}, "http://127.0.0.1:81"),
        ("python3 -u -m vllm.entrypoints.openai.api_server", listening(8000), {}, "http://127.0.0.1:8000"),
        # Another program has the port.
        ("llama-server", listening(8080, inode=5), {}, None),
        ("llama-server", listening(8080, uid=33), {"held": None}, None),
        ("vllm serve m", listening(29500), {}, None),
    ],
)
def test_a_server_is_sought_only_at_a_socket_of_its_own(command, sockets, options, url):
    assert [(process.url, process.obstacle) for process in found(command, sockets, **options)] == [(url, "")]


@pytest.mark.parametrize(
    ("command", "options", "obstacle"),
    [
        ("llama-server", {"ours": listening(8080, inode=5)}, "runs in a container"),
        ("llama-server", {"held": None, "uid": 0}, "runs as root"),
        ("llama-server --ssl-cert-file c.pem", {}, "serves HTTPS"),
    ],
)
def test_a_server_out_of_reach_is_named_with_the_remedy(watch, command, options, obstacle):
    board = watch(machine=MadeUp(command, listening(8080, uid=options.get("uid", 1000)), **options))
    assert board.note(obstacle).endswith("give --server its URL")


@pytest.mark.parametrize(
    "command", ["python app.py --name llama-server", "python", "vllm chat", "llama-server.log"]
)
def test_other_programs_are_no_servers(command):
    assert found(command, listening(8080)) == []


def test_nothing_but_a_few_options_is_kept_of_a_command_line():
    (process,) = found("llama-server --api-key s3cret -ngl 12 -ctk q8_0", listening(8080))
    assert process.options == {"gpu_layers": "12", "cache_k": "q8_0"}


@pytest.mark.parametrize(
    ("devices", "opened", "shuns_gpu"),
    [(["nvmap"], [], True), (["nvmap"], ["/dev/nvgpu/igpu0/ctrl"], False), (["null"], [], False)],
)
def test_a_build_without_cuda_is_told_by_the_devices_that_it_holds(devices, opened, shuns_gpu):
    (process,) = found("llama-server", listening(8080), held=["socket:[77]", *opened], devices=devices)
    assert process.shuns_gpu == shuns_gpu


def test_a_script_that_becomes_a_server_is_found_and_its_end_is_marked(watch, model, tmp_path):
    (tmp_path / "llama-server").symlink_to(Path(stand_in.__file__))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    script = f"read _; exec {sys.executable} llama-server --port {port} {model.name} {PARAMETERS}"
    with ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
        child = stack.enter_context(subprocess.Popen(["sh", "-c", script], cwd=tmp_path, **pipes))
        stack.callback(child.kill)
        board = watch(machine=OurMachine(child.pid))
        child.stdin.close()
        board.reaches(3)
        assert board.total("prompt_tokens") == 200
        assert board.total("ops") > 0
    until(lambda: "stopped answering" in board.sample().facts.get("workload.missed", ""))
    assert not board.until(lambda draft: not draft.work).facts


class Served(MadeUp):
    """A process at a stand-in's port. Searches see it only while it is `listed`."""

    def __init__(self, server, options="", listed=True):
        super().__init__(f"llama-server {options}", listening(server.server_port))
        self.listed = listed

    def candidates(self):
        return super().candidates() * self.listed

    def read(self, path, offset, size):
        return super().read(path, offset, size) if path.startswith("/proc") else read_file(path, offset, size)

    def request(self, url, body=None):
        return ThisMachine().request(url, body)

    def end(self):
        """As until its parent collects it."""
        self.files["/proc/9/cmdline"] = ""


def test_nothing_is_asked_at_the_port_of_a_process_that_has_ended(server):
    machine = Served(server)
    finder = Finder(machine)
    place = Place(machine, None, *finder.find(), is_new=False)
    assert place.read(final=False).work
    machine.end()
    server.asked.clear()
    assert place.read(final=False) == (None, "", True)
    assert (server.asked, finder.find()) == ([], [])


def test_work_at_an_address_counts_once_when_its_process_is_found_later(server, watch):
    board = watch(server.url, machine=(machine := Served(server, "-ngl 1", listed=False)))
    server.work((10, 30))
    board.reaches(30)
    machine.listed = True
    board.note("part of the model runs on the CPU")
    server.work((10, 5))
    board.reaches(35)
    assert (board.total("items"), board.total("prompt_tokens")) == (35, 20)


@pytest.mark.parametrize(
    ("options", "has_ops"),
    [("-ngl 3", True), ("-ngl 2", False), ("--cpu-moe", True), ("-nkvo", False), ("-ot ffn=CPU", False)],
)
def test_a_dense_model_of_two_layers_has_flops_if_all_of_it_is_on_the_gpu(server, options, has_ops):
    machine = Served(server, options)
    server.work((10, 30))
    _, progress = Place(machine, None, *Finder(machine).find(), is_new=True).read(final=False).work
    assert (progress.tokens, progress.ops is not None) == (30, has_ops)


def test_a_server_that_starts_just_before_the_end_is_counted(server, watch):
    board = watch(machine=(machine := Served(server, listed=False)))
    server.work((10, 30))
    machine.listed = True
    board.servers.finish()
    assert sum(work.items for work in board.sample().work) == 30


@pytest.mark.parametrize("load_pct", [0, 99])
def test_a_server_that_ends_while_the_gpu_is_busy_may_have_done_more(server, watch, load_pct):
    board = watch(machine=(machine := Served(server)))
    server.work((10, 30))
    board.reaches(30)
    board.until(lambda draft: not draft.work, load_pct=0)
    machine.end()
    board.until(lambda _: not board.servers._watches, load_pct)
    board.sample(load_pct)
    marks = [work.end_s - work.start_s for work in board.work if work.workload.missed]
    assert marks == [pytest.approx(0, abs=0.01)] * bool(load_pct)  # so it does not lower the rate


def test_a_run_whose_server_ends_says_at_least(server, jettop, tmp_path):
    root, done = boards.unpack("orin-nano", tmp_path / "board"), tmp_path / "done"
    boards.write(root, "/sys/devices/platform/bus@0/17000000.gpu/load", 990)

    def serve():
        until(lambda: "/v1/models" in server.asked and (tmp_path / "go").exists())
        server.work((10, 100), steps=40)
        asked = server.asked.count("/slots")
        until(lambda: server.asked.count("/slots") > asked + 1)
        server.close()
        done.touch()

    threading.Thread(target=serve, daemon=True).start()
    script = f"touch {tmp_path}/go; until [ -e {done} ]; do sleep 0.05; done"
    ran = jettop("run", "--root", root, "--server", server.url, "--report", "-", "--", "sh", "-c", script)
    work = json.loads(ran.stdout)["workload"]
    assert (work["items"], work["at_least"]) == (40, True)
    assert "stopped answering" in work["missed"]
