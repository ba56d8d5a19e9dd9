"""Ollama's processes and replies, in the forms of its source. The real one is in ../real."""

import json
import random
from collections import defaultdict

import pytest

from jettop.model.sample import Draft
from jettop.workloads.servers.kinds import open_process, open_url
from jettop.workloads.servers.machine import StatusError, ThisMachine
from jettop.workloads.servers.origin import Servers
from jettop.workloads.servers.processes import Finder
from jettop.workloads.servers.server import NoCountsError

BLOB = "/usr/share/ollama/.ollama/models/blobs/sha256-" + "ab" * 32
API, CHILD = "http://127.0.0.1:11434", "http://127.0.0.1:40000"
SERVE = (10, 1, "/usr/local/bin/ollama serve", 11434)
LLAMA = (11, 10, f"/usr/lib/ollama/llama-server --model {BLOB} --port 40000 --no-webui -np 1", 40000)
INFO = {
    "general.architecture": "llama",
    "llama.block_count": 1,
    "llama.embedding_length": 64,
    "llama.attention.head_count": 1,
}
TENSORS = [
    {"name": "output.weight", "type": "F16", "shape": [64, 100]},
    {"name": "blk.0.attn_output.weight", "type": "F16", "shape": [64, 64]},
]


class Board:
    """Processes of another user, each an id, a parent, a command and a port. No file of theirs opens."""

    def __init__(self, *processes, in_container=False):
        self.asked, self.names, self.files = [], [], defaultdict(str)
        table = "".join(
            f" 0: 0100007F:{port:04X} 00000000:0000 0A 0:0 0:0 0 998 0 {port}\n" for *_, port in processes
        )
        self.files["/proc/net/tcp"] = "" if in_container else table
        for pid, parent, command, _ in processes:
            self.names.append((pid, command.split()[0].rpartition("/")[2][:15]))
            self.files[f"/proc/{pid}/cmdline"] = command.replace(" ", "\0") + "\0"
            self.files[f"/proc/{pid}/status"] = f"PPid:\t{parent}\nUid:\t998\t998\t998\t998\n"
            self.files[f"/proc/{pid}/net/tcp"] = table
        self.loaded = {"name": "a/b:latest", "size": 9, "size_vram": 9}
        self.loaded["details"] = {"quantization_level": "Q4_0"}
        self.shown = {"modelfile": f"FROM {BLOB}", "system": "s3cret", "model_info": INFO, "tensors": TENSORS}
        self.slot = {"id": 0, "is_processing": False, "id_task": 3, "next_token": [{"n_decoded": 10}]}
        self.pages = {
            f"{API}/api/ps": {"models": [self.loaded]},
            f"{API}/api/show": self.shown,
            f"{CHILD}/props": {"total_slots": 1, "model_path": BLOB},
            f"{CHILD}/slots": [self.slot],
            f"{CHILD}/metrics": 501,
        }

    is_running = ThisMachine.is_running

    def candidates(self):
        return self.names

    def read(self, path, offset, size):
        if "blobs" in path:
            raise PermissionError(13, "Permission denied")
        return self.files[path].encode()[offset : offset + size]

    def entries(self, folder):
        raise PermissionError(13, "Permission denied")

    def request(self, url, body=None):
        self.asked.append(url)
        if isinstance(page := self.pages.get(url, 404), int):
            raise StatusError(page)
        return page if isinstance(page, bytes) else json.dumps(page).encode()


def watched(board, urls=None):
    servers, draft = Servers(board, urls, 1.0), Draft(readings={"gpu.load_pct": 0})
    servers.wait()
    servers.sightings(draft)
    servers.close()
    return draft.facts.get("server.note", "")


def read_child(board):
    server = open_process(board, Finder(board).find()[-1], True)
    return server.read(final=False), server


@pytest.mark.parametrize("urls", [None, ["http://localhost:11434"]])
def test_with_no_model_nothing_is_said_or_asked(urls):
    board = Board(SERVE, (12, 10, "ollama runner --ollama-engine --port 3", 3), (13, 1, "ollama run b", 4))
    assert (watched(board, urls), board.asked) == ("", [])


@pytest.mark.parametrize("urls", [None, [API]])
@pytest.mark.parametrize(
    "runner",
    [
        "/tmp/ollama1/runners/cuda_v11/ollama_llama_server",
        "/usr/lib/ollama/runners/cuda_jetpack6/ollama_llama_server runner",
        "/usr/local/bin/ollama runner",
        "/usr/local/bin/ollama runner --ollama-engine",
    ],
)
def test_its_own_runners_are_named_and_never_asked(runner, urls):
    board = Board(SERVE, (11, 10, f"{runner} --model {BLOB} --port 40000", 40000))
    assert "use Ollama 0.30 or later" in watched(board, urls)
    assert board.asked == []


def test_the_child_is_counted_from_its_parents_shapes():
    progress, server = read_child(Board(SERVE, LLAMA))
    assert (server.workload.name, server.workload.engine, server.note) == ("b Q4_0", "gpu", "")
    assert (progress.tokens, progress.ops) == (10, 10 * 2 * (64 * 64 + 64 * 100) + 4 * 64 * 55)
    assert "--" not in server.workload.missed
    assert "s3cret" not in repr(vars(server))


def test_the_parent_is_not_asked_before_the_first_request():
    board = Board(SERVE, LLAMA)
    board.pages[f"{CHILD}/slots"] = [{"id": 0, "is_processing": False}]
    _, server = read_child(board)
    assert not any(url.startswith(API) for url in board.asked)
    board.pages[f"{CHILD}/slots"] = [board.slot]
    assert server.read(final=False).ops


def test_a_parent_on_an_unknown_port_is_not_asked():
    board = Board((*SERVE[:3], 5000), LLAMA)
    progress, server = read_child(board)
    assert (progress.tokens, progress.ops, server.workload.name) == (10, None, "Ollama")
    assert all(url.startswith(CHILD) for url in board.asked)


@pytest.mark.parametrize(
    ("part", "change", "note"),
    [
        ("loaded", {"size_vram": 5}, "part of it runs on the CPU"),
        ("loaded", {"size_vram": 0}, "runs its model on the CPU"),
        ("slot", {"speculative": True}, "draft_num_predict"),
        ("shown", {"model_info": INFO | {"llama.attention.head_count_kv": None}}, "join the group ollama"),
        ("shown", {"modelfile": "FROM another"}, "join the group ollama"),
        ("shown", {"tensors": 7}, "join the group ollama"),
    ],
)
def test_what_has_no_flops_keeps_its_tokens_and_has_a_remedy_without_flags(part, change, note):
    board = Board(SERVE, LLAMA)
    board.loaded["name"] = "\x1b[2J" + "n" * 200
    getattr(board, part).update(change)
    progress, server = read_child(board)
    assert progress.tokens == 10
    assert progress.ops is None or server.workload.engine == "cpu"
    assert note in server.note
    assert " -" not in server.note
    assert server.note.isprintable()
    assert len(server.note) < 140


def test_a_damaged_description_costs_no_tokens():
    rng = random.Random(1)
    for _ in range(300):
        board, url = Board(SERVE, LLAMA), rng.choice([f"{API}/api/ps", f"{API}/api/show"])
        reply = bytearray(board.request(url))
        reply[rng.randrange(len(reply))] = rng.choice(b'0-9e["\xff')
        board.pages[url] = bytes(reply)
        assert read_child(board)[0].tokens == 10


def test_its_address_leads_to_the_child():
    board = Board(SERVE, LLAMA)
    assert watched(board, ["http://localhost:11434"]) == ""
    assert f"{CHILD}/slots" in board.asked


@pytest.mark.parametrize("urls", [None, [API]])
def test_in_a_containers_network_it_is_named(urls):
    board = Board(SERVE, LLAMA, in_container=True)
    note = watched(board, urls)
    assert "network" in note
    assert len(note) < 140
    assert not any(url.startswith(CHILD) for url in board.asked)


def test_an_address_alone_is_named_only_with_a_model():
    board = Board()
    server = open_url(board, API, None, False)
    with pytest.raises(NoCountsError, match="gives no counts"):
        server.read(final=False)
    board.pages[f"{API}/api/ps"] = {"models": []}
    assert not server.read(final=False).working
