import errno
import os
import random
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import psutil
import pytest

from jettop.model.sample import Draft
from jettop.sources.board import busiest_process
from jettop.sources.remote import machine as remote_machine
from jettop.sources.remote.host import RemoteHost
from jettop.sources.remote.link import Link
from jettop.sources.remote.machine import RemoteMachine
from jettop.sources.remote.usage import RemoteBusiestProcess, usage_rows
from jettop.workloads.servers.machine import StatusError
from tests import boards
from tests.sources.remote.conftest import running_on
from tests.sources.remote.sshd import free_port
from tests.sources.remote.test_link import follow
from tests.waiting import DEADLINE_S, until

BYTES = random.Random(0).randbytes(300_000) + b"\0\n\n"
ODD = "-it's [1-2] $(touch ran) `touch ran` *"
TOOLS = ("sh", "setsid", "grep", "tr", "sleep", "timeout", "ls", "head", "tail", "base64", "readlink")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers))
        name, send = self.path.split("/")[1], self.wfile.write
        with suppress(OSError):
            if name == "junk":
                send(b"secret\n" * 9)
            elif name == "short":
                send(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nsecret")
            elif name in ("endless", "drip"):
                send(b"HTTP/1.1 200 OK\r\n\r\n")
                while send(BYTES if name == "endless" else b"x"):
                    time.sleep(0.05 * (name == "drip"))
            else:
                status = int(name) if name.isdigit() else 200
                send(b"HTTP/1.1 %d x\r\nLocation: /moved\r\nWWW-Authenticate: Basic\r\n\r\n" % status)
                send(self.rfile.read(int(self.headers.get("Content-Length", 0))) or BYTES)

    def do_POST(self):
        self.do_GET()


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def log_in(remote, root, tmp_path):
    """A link to a board that has only these clients, and whose user has settings for them."""
    links, proxy = [], f"http://127.0.0.1:{free_port()}"
    (tmp_path / ".curlrc").write_text(f"location\nnetrc\nproxy = {proxy}\n")
    (tmp_path / ".wgetrc").write_text(f"http_proxy = {proxy}\nheader = Authorization: key\n")
    (tmp_path / ".netrc").write_text("default login me password key\n")

    def start(*clients, busybox=False):
        for name in (*TOOLS, *clients):
            if not (program := shutil.which("busybox" if busybox and name != "curl" else name)):
                pytest.skip(f"needs {name}, and BusyBox")
            (remote.bin / name).unlink(missing_ok=True)
            (remote.bin / name).symlink_to(program)
        remote.install("login", f'PATH="{remote.bin}" HOME="{tmp_path}" http_proxy={proxy} exec sh "$@"')
        links.append(Link(remote.add(root, env={"BOARD_SHELL": "login"}), sudo=False, batch=True))
        links[-1].log_in(":")
        return links[-1]

    yield start
    for link in links:
        link.close()


def failure(call, *arguments):
    with pytest.raises(OSError) as caught:  # noqa: PT011
        call(*arguments)
    return caught.value


@pytest.mark.parametrize("busybox", [False, True])
def test_files_folders_and_processes(log_in, root, tmp_path, busybox):
    machine, folder = RemoteMachine(log_in(busybox=busybox)), tmp_path / "folder"
    folder.mkdir()
    (folder / ODD).write_bytes(BYTES)
    (folder / ".two\nlines").symlink_to("a -> b\n")
    os.mkfifo(folder / "pipe")
    assert machine.read(f"{folder}/{ODD}", 7, 2**18) == BYTES[7 : 7 + 2**18]
    assert machine.read(f"{folder}/{ODD}", 2**18, 2**18) == BYTES[2**18 :]
    assert machine.read(f"{folder}/{ODD}", 2**20, 9) == b""
    assert machine.entries(str(folder)) == {ODD: "", ".two\nlines": "a -> b\n", "pipe": ""}
    assert str(failure(machine.read, f"{folder}/pipe", 0, 1)) == "not a regular file"
    assert isinstance(failure(machine.read, ODD, 0, 1), FileNotFoundError)
    assert isinstance(failure(machine.entries, ODD), FileNotFoundError)
    assert isinstance(
        failure(machine.read, "/proc/sys/vm/drop_caches", 0, 1), PermissionError
    )  # even for root
    assert failure(machine.read, "a\0b", 0, 1).errno == errno.EINVAL
    assert not (root / "ran").exists()
    (tmp_path / "python-idle").symlink_to(shutil.which("cat"))
    with subprocess.Popen(
        ["cat", "-"], executable=tmp_path / "python-idle", stdin=subprocess.PIPE
    ) as process:
        assert (process.pid, "python-idle") in machine.candidates()
        assert machine.read(f"/proc/{process.pid}/cmdline", 0, 99) == b"cat\0-\0"
        assert machine.is_running(process.pid)
        process.kill()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        assert not machine.is_running(process.pid)
    assert not machine.is_running(process.pid)


@pytest.mark.parametrize("client", ["curl", "wget"])
def test_requests_keep_the_promises_of_local_ones(log_in, server, root, monkeypatch, client):
    link = log_in(client)
    request = RemoteMachine(link).request
    assert request(f"{server.url}/it's$(ran)[1-2]") == BYTES
    assert request(server.url + "/", b'@{"model": "it\'s"}') == b'@{"model": "it\'s"}'
    assert server.seen[-1][1]["Content-Type"] == "application/json"
    for status in (302, 401, 503):
        error = failure(request, f"{server.url}/{status}")
        assert isinstance(error, StatusError)
        assert error.status == status
    assert [path for path, _ in server.seen] == ["/it's$(ran)[1-2]", "/", "/302", "/401", "/503"]
    assert not any("Authorization" in headers for _, headers in server.seen)
    assert isinstance(failure(request, f"http://127.0.0.1:{free_port()}/"), ConnectionRefusedError)
    assert str(failure(request, f"{server.url}/junk")) == "its reply is not HTTP"
    assert str(failure(request, f"{server.url}/short")) == "its reply was cut short"
    assert str(failure(request, f"{server.url}/endless")) == "its reply is over 4 MiB"
    monkeypatch.setattr(remote_machine, "REPLY_S", 0.2)
    assert isinstance(failure(request, f"{server.url}/drip"), TimeoutError)


@pytest.mark.parametrize("client", ["curl", "wget"])
def test_a_request_ends_with_its_link_and_is_made_again_on_the_next(
    log_in, server, root, client, monkeypatch
):
    monkeypatch.setattr(remote_machine, "REPLY_S", 2 * DEADLINE_S)
    link = log_in(client)
    machine = RemoteMachine(link)
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(machine.request, f"{server.url}/drip")
        try:
            until(lambda: server.seen)
            link.close()
            until(lambda: not running_on(root))
            machine.use(link := log_in(client))
            until(lambda: len(server.seen) == 2)
        finally:
            machine.use(None)
            link.close()
        assert isinstance(reply.exception(), OSError)


def test_a_board_without_a_safe_client_says_so(log_in, server):
    assert "neither curl nor wget" in str(failure(RemoteMachine(log_in()).request, server.url))
    assert "redirect" in str(failure(RemoteMachine(log_in("wget", busybox=True)).request, server.url))
    assert not server.seen


def test_a_slow_server_holds_up_no_frame(remote, root, server, watch):
    boards.write(root, "/sys/devices/platform/bus@0/17000000.gpu/load", 990)
    samples, _ = follow(watch(remote.add(root), servers=[f"{server.url}/drip"]))
    until(lambda: server.seen)
    count = len(samples)
    until(lambda: len(samples) > count + 3)
    assert len(server.seen) == 1


@pytest.mark.parametrize("busybox", [False, True])
def test_processes_and_disks_are_those_that_psutil_finds(log_in, tmp_path, busybox):
    host = RemoteHost(RemoteMachine(log_in("sed", "stat", "cut", "df", busybox=busybox)).output_of)
    (tmp_path / "a) 1 (b").symlink_to(sys.executable)
    program = "held = b'x' * (50 << 20); print(flush=True)\nwhile 1: pass"
    with subprocess.Popen([tmp_path / "a) 1 (b", "-Sc", program, "last"], stdout=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            assert {each.cpu_pct for each in host.processes()} == {None}
            found = until(
                lambda: [each for each in host.processes() if each.pid == child.pid and each.cpu_pct]
            )
            local = psutil.Process(child.pid)
            assert (found[0].name, found[0].user) == ("a) 1 (b", local.username())
            assert found[0].ram_mib == pytest.approx(local.memory_info().rss / 2**20, abs=1)
            assert found[0].command.split() == " ".join(local.cmdline()).split()
        finally:
            child.kill()
    root = host.disks()[0]
    assert (root.mount, root.total_bytes) == ("/", psutil.disk_usage("/").total)
    assert root.used_bytes == pytest.approx(psutil.disk_usage("/").used, rel=0.2)


def test_the_program_that_fills_a_core_is_named_and_then_read_alone(log_in, monkeypatch):
    """The board's answers are real, but for the CPU times: on a busy machine no program gets a whole core."""
    machine, clock, listed = RemoteMachine(log_in("sed")), SimpleNamespace(now=0), []
    monkeypatch.setattr(busiest_process, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def call(*words):
        rows = usage_rows(machine.output_of(*words).decode(errors="replace"))
        listed.append([int(row.pid) for row in rows])
        ticks = (100 * clock.now * (int(row.pid) == os.getpid()) for row in rows)
        return "".join(f"{r.pid} (p{r.pid}) {t} 0 1 1\n" for r, t in zip(rows, ticks, strict=True)).encode()

    finder = RemoteBusiestProcess(call)
    for clock.now in range(9):
        finder.add_to(draft := Draft({"gpu.load_pct": 30.0, "cpu.2.load_pct": 100.0}))
        until(lambda: finder._looking is None or finder._looking.done())
    finder.close()
    assert draft.facts == {"process.busiest": f"p{os.getpid()}"}
    assert listed[2:] == [[os.getpid()]]


def test_a_board_without_the_tools_gives_no_empty_list(log_in):
    host = RemoteHost(RemoteMachine(log_in()).output_of)
    for read in (host.processes, host.disks):
        with pytest.raises(OSError, match="lacks a tool"):
            read()


def test_cpu_time_that_falls_gives_no_reading():
    listings = iter([b"%d.0 1\nKernelPageSize: 4 kB\n7 (a) %d 0 1 1\n" % each for each in ((1, 90), (2, 10))])
    host = RemoteHost(lambda call, *_: next(listings) if call == "process_usage" else b"")
    host.processes()
    assert [(each.pid, each.cpu_pct) for each in host.processes()] == [(7, None)]


def test_a_process_that_ends_before_it_is_described_costs_only_its_row(log_in):
    machine = RemoteMachine(log_in("sed", "stat", "cut"))
    with subprocess.Popen([sys.executable, "-Sc", "input()"], stdin=subprocess.PIPE) as child:
        scans = iter([os.getpid(), child.pid])

        def call(name, *words):
            if name == "process_usage":
                return machine.output_of(name, *dict.fromkeys([str(os.getpid()), str(next(scans))]))
            if str(child.pid) in words:
                child.communicate(b"\n")
            return machine.output_of(name, *words)

        host = RemoteHost(call)
        assert [[each.pid for each in host.processes()] for _ in range(2)] == [[os.getpid()]] * 2
