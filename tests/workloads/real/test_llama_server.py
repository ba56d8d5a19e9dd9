"""Against a real llama-server. These run one at a time, since jettop finds every server on the machine."""

import json
import subprocess
import sys
import time
from contextlib import closing

import pytest

import jettop as api
from tests import boards
from tests.workloads.models import write_model
from tests.workloads.real.serving import free_port, get, serve

LAYERS, WIDTH, HIDDEN, VOCABULARY = 4, 256, 512, 512
EXPERTS, USED = 8, 2
LOAD = "/sys/devices/platform/bus@0/17000000.gpu/load"

# Sends rounds of requests, each a prompt's length and a reply's, and those of a round at once.
CLIENT = """
import json, random, sys, time
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen
url, rounds, pause_s, is_chat = sys.argv[1], *json.loads(sys.argv[2])
chat = []
def ask(lengths):
    prompt = [*chat, *random.choices(range(260, 512), k=lengths[0])]
    body = dict(prompt=prompt, n_predict=lengths[1], ignore_eos=True, return_tokens=True)
    body["cache_prompt"] = is_chat
    reply = json.load(urlopen(url + "/completion", json.dumps(body).encode()))
    assert reply["tokens_predicted"] == lengths[1]
    if is_chat:
        chat[:] = prompt + reply["tokens"]
for requests in rounds:
    list(ThreadPoolExecutor(8).map(ask, requests))
    time.sleep(pause_s)
"""


def by_hand(rounds, experts=False, is_chat=False):
    """Generated tokens, prompt tokens and operations, a token at a time."""
    feed_forward = 3 * WIDTH * HIDDEN
    body = LAYERS * (4 * WIDTH**2 + (USED * feed_forward + EXPERTS * WIDTH if experts else feed_forward))
    requests, ops, cached = [request for requests in rounds for request in requests], 0, 0
    for prompt, reply in requests:
        contexts = range(cached + 1, cached + prompt + reply + 1)
        ops += sum(2 * body + 4 * LAYERS * WIDTH * context for context in contexts)
        ops += reply * 2 * WIDTH * VOCABULARY
        cached = contexts[-1] if is_chat else 0
    return sum(reply for _, reply in requests), sum(prompt for prompt, _ in requests), ops


@pytest.fixture(autouse=True)
def searching(private_home, monkeypatch):
    monkeypatch.delenv("JETTOP_SERVER")


@pytest.fixture
def board(tmp_path):
    root = boards.unpack("orin-nano", tmp_path / "board")
    boards.write(root, LOAD, 990)
    return root


@pytest.fixture
def serving(llama_cpp, tmp_path):
    def start(*options, experts=False, **more):
        write_model(tmp_path / "model.gguf", experts=EXPERTS * experts, used=USED * experts)
        return serve(llama_cpp, tmp_path, *options, **more)

    return start


def client(url, rounds, pause_s=0.0, is_chat=False):
    return [sys.executable, "-c", CLIENT, url, json.dumps([rounds, pause_s, is_chat])]


@pytest.fixture
def measure(jettop, board):
    def run(command, *options):
        return json.loads(jettop("run", "--root", board, "--report", "-", *options, "--", *command).stdout)

    return run


LOADS = {
    "one long request": ([], [[(900, 700)]], False),
    "a prompt of many batches": (["-b", "128", "-np", "1"], [[(50, 60)], [(1500, 100)]], False),
    "parallel": ([], [[(300, 400)] * 4], False),
    "parallel and unequal": ([], [[(700, 300), (100, 300)]], False),
    "more requests than slots": (["-np", "2"], [[(150, 150)] * 7], False),
    "short and back to back": ([], [[(60, 12)]] * 60, False),
    "short in one slot": (["-np", "1"], [[(200, 20)]] * 30, False),
    "a chat, whose past is cached": ([], [[(300, 200)], [(50, 200)], [(50, 200)]], True),
    "no slots": (["--no-slots"], [[(300, 200)]] * 3, False),
    "no slots, and short": (["--no-slots"], [[(60, 12)]] * 40, False),
}


@pytest.mark.parametrize(
    ("load", "experts"), [*((load, False) for load in LOADS), ("one long request", True), ("parallel", True)]
)
def test_a_found_server_is_counted_as_by_hand(serving, measure, load, experts):
    options, rounds, is_chat = LOADS[load]
    with serving("--metrics", *options, experts=experts) as url:
        subprocess.run(client(url, [[(20, 10)]]), check=True)  # before the run, and so no part of it
        work = measure(client(url, rounds, is_chat=is_chat))["workload"]
    tokens, prompt_tokens, ops = by_hand(rounds, experts, is_chat)
    assert (work["name"], work["unit"], work["at_least"]) == ("tiny F16", "tokens", False)
    assert work["items"] == tokens
    assert work["prompt_tokens"] == pytest.approx(prompt_tokens, rel=0.02)
    assert work["ops"] == pytest.approx(ops, rel=0.05)


def test_parallel_requests_share_each_read_of_the_weights(serving, measure):
    with serving("--metrics") as url:
        work = measure(client(url, [[(8, 200)] * 4]), "--server", f"{url}/v1")["workload"]
    weights = 2 * (LAYERS * (4 * WIDTH**2 + 3 * WIDTH * HIDDEN) + WIDTH * VOCABULARY)
    cache = 4 * sum(2 * 2 * LAYERS * WIDTH * context for context in range(9, 209))
    assert 1e9 * work["bandwidth_gb_s"] * work["duration_s"] == pytest.approx(200 * weights + cache, rel=0.1)


def test_without_metrics_the_count_is_a_lower_bound(serving, measure):
    rounds = [[(30, 100)]] * 2
    with serving() as url:
        report = measure(client(url, rounds, pause_s=1))
    work = report["workload"]
    assert (work["items"], work["at_least"]) == (200, True)
    assert "--metrics" in work["missed"]
    assert 0 < work["ops"] <= by_hand(rounds)[2]


def test_an_idle_gpu_leaves_only_the_totals_to_settle(serving, measure, board):
    boards.write(board, LOAD, 0)
    with serving("--metrics") as url:
        assert measure(client(url, [[(40, 50)]] * 2, pause_s=0.5))["workload"]["items"] == 100


def test_a_port_from_the_environment_is_found(serving, measure):
    port = free_port()
    with serving("--metrics", port=port, env={"LLAMA_ARG_PORT": str(port)}) as url:
        assert measure(client(url, [[(10, 30)]]))["workload"]["items"] == 30


@pytest.mark.parametrize("is_named", [False, True])
def test_a_server_falls_asleep_and_stays_so(serving, board, is_named):
    with serving("--metrics", "--sleep-idle-seconds", "1") as url:
        asleep = []
        for sample in api.samples(0.1, root=board, server=url if is_named else None):
            asleep.append(get(f"{url}/props")["is_sleeping"])
            assert sample.time_s < 60
            if sum(asleep) == 15:
                break
    assert all(asleep[asleep.index(True) :])
    assert "leave out --sleep-idle-seconds" in sample.facts["server.note"]


@pytest.mark.parametrize(
    ("options", "note"),
    [
        (["--api-key", "s3cret"], "wants an API key"),
        (["--no-slots"], "start it with --metrics"),
        (["--metrics", "-ngl", "2"], "part of the model runs on the CPU"),
        (["--metrics", "--spec-type", "ngram-simple"], "speculative decoding"),
    ],
)
def test_what_cannot_be_counted_is_named(serving, measure, tmp_path, options, note):
    with serving(*options) as url:
        command = ["sleep", "0.5"] if "--api-key" in options else client(url, [[(10, 30)]])
        report = measure(command, "--record", tmp_path / "run.jettop")
    assert note in " ".join(report["notes"])
    assert report.get("workload", {}).get("ops") is None
    assert b"s3cret" not in (tmp_path / "run.jettop").read_bytes()


def test_a_server_that_starts_and_restarts_is_counted_from_its_first_token(serving, board):
    port, tokens = free_port(), 0
    with closing(iter(api.samples(0.1, root=board))) as samples:
        next(samples)
        time.sleep(1)  # for the first search
        for total in (40, 80):
            with serving("--metrics", port=port) as url:
                subprocess.run(client(url, [[(10, 40)]]), check=True)
                for sample in samples:
                    tokens += sum(work.items for work in sample.work)
                    if tokens >= total or sample.time_s > 60:
                        break
            assert tokens == total
