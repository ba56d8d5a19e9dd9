"""vLLM's processes and metrics, in the forms of 0.6 to 0.36."""

import random
from contextlib import suppress
from math import isfinite

import pytest

from jettop.workloads.servers.kinds import open_url
from jettop.workloads.servers.machine import StatusError
from jettop.workloads.servers.place import Place
from jettop.workloads.servers.processes import VLLM, Finder
from jettop.workloads.servers.server import NoCountsError
from tests.workloads.servers.test_ollama import Board

URL = "http://127.0.0.1:8000"
NO_STATS = b"# TYPE process_open_fds gauge\nprocess_open_fds 52.0\n"


def metrics(tokens, prompt=0, *, flops=0, model="Qwen/Qwen3-4B", engines=1, created=1.79e9, **others):
    """A step reads a byte for each operation, and writes a tenth as many. None leaves a series out."""
    series = {
        "num_requests_running": 0,
        "estimated_flops_per_gpu_total": flops,
        "estimated_flops_per_gpu_created": created,
        "estimated_read_bytes_per_gpu_total": flops,
        "estimated_write_bytes_per_gpu_total": flops and flops / 10,
        "prompt_tokens_total": prompt,
        "prompt_tokens_created": created,
        "prompt_tokens_by_source_total": prompt,
        "generation_tokens_total": tokens,
        "generation_tokens_created": created,
        "request_generation_tokens_sum": tokens,
        **others,
    }
    lines = []
    for name, value in series.items():
        if value is not None:
            lines += [f"# HELP vllm:{name} Number of them.", f"# TYPE vllm:{name} counter"]
            lines += [f'vllm:{name}{{engine="{n}",model_name="{model}"}} {value:e}' for n in range(engines)]
    return NO_STATS + "\n".join([*lines, ""]).encode()


class Served(Board):
    def __init__(self, first, is_new=False):
        super().__init__()
        self.pages = {f"{URL}/metrics": first}
        self.server = open_url(self, URL, None, is_new)
        self.first = self.server.read(final=False)

    def request(self, url, body=None):
        if self.pages.get(url) is ConnectionRefusedError:
            raise ConnectionRefusedError
        return super().request(url)

    def then(self, reply):
        self.pages[f"{URL}/metrics"] = reply
        return self.server.read(final=False)


@pytest.mark.parametrize(
    ("command", "port"),
    [
        ("/opt/venv/bin/python3 /opt/venv/bin/vllm serve a/b --api-key s3cret", 8000),
        ("python3 -u -m vllm.entrypoints.openai.api_server --model a/b --port=8001", 8001),
        ("python -m vllm.entrypoints.launchers.api_server.entry --port 8002", 8002),
        ("python3.12 -m vllm.entrypoints.cli.main serve a/b --api-server-count 2", 8000),
        ("python3 /opt/venv/bin/vllm bench serve --port 8000", None),
        ("python3 /opt/venv/bin/vllm chat", None),
        ("VLLM::EngineCore", None),
    ],
)
def test_only_its_server_is_recognised(command, port):
    found = Finder(Board((10, 1, command, port or 8000))).find()
    assert [(each.program, each.url) for each in found] == [(VLLM, f"http://127.0.0.1:{port}")] * bool(port)
    assert "s3cret" not in repr(found)


def test_work_is_what_its_counters_gain():
    served = Served(metrics(100, 500, flops=1e12, prompt_tokens_cached_total=100))
    assert not served.first.tokens
    later = metrics(130, 700, flops=3e12, prompt_tokens_cached_total=228, num_requests_running=1)
    assert served.then(later)[:5] == (True, 30, 2e12, 72, 2200)
    assert (served.server.workload.name, served.server.note) == ("Qwen3-4B", "")


def test_one_that_started_while_we_watched_counts_from_zero():
    assert Served(metrics(100, 500), is_new=True).first.tokens == 100


def test_an_older_one_counts_a_cache_hit_before_its_prompt():
    served = Served(metrics(1, 100, prefix_cache_hits_total=0))
    assert served.then(metrics(1, 100, prefix_cache_hits_total=96)).prompt_tokens == 0
    assert served.then(metrics(2, 230, prefix_cache_hits_total=96)).prompt_tokens == 34


def test_the_oldest_list_a_counter_only_once_it_has_moved():
    served = Served(b'vllm:cache_config_info{block_size="16"} 1.0\n')
    assert served.then(b'vllm:generation_tokens_total{model_name="b"} 7.0\n').tokens == 7


@pytest.mark.parametrize(
    ("form", "tokens", "note"),
    [
        ({"flops": 0}, 5, "start it with --enable-mfu-metrics"),
        ({"flops": None}, 5, "0.17 or later"),
        ({"flops": 1e9, "engines": 2}, 10, "several GPUs"),
    ],
)
def test_without_an_estimate_for_this_gpu_there_are_only_tokens(form, tokens, note):
    served = Served(metrics(0, **form | {"flops": form["flops"] and 0}))
    assert served.server.note == ""
    progress = served.then(metrics(5, model="\x1b[2J" + "n" * 200, **form))
    assert (progress.tokens, progress.ops, progress.gigabytes) == (tokens, None, None)
    assert note in served.server.note
    assert served.server.note.isprintable()
    assert len(served.server.note) < 140


def test_its_estimates_leave_out_drafts():
    assert Served(metrics(5, flops=1e9, spec_decode_num_drafts_total=2)).server.workload.uncounted


@pytest.mark.parametrize("model", ["b", "/models/b/", "/hub/models--a--b/snapshots/0f3c"])
def test_a_path_gives_the_models_name(model):
    assert Served(metrics(0, model=model)).server.workload.name == "b"


def test_a_restart_counts_from_zero():
    served = Served(metrics(100))
    assert served.then(metrics(30, created=None)).tokens == 30
    assert served.then(metrics(31)).tokens == 1
    assert served.then(metrics(500, created=1.8e9)).tokens == 500


@pytest.mark.parametrize(("meanwhile", "tokens"), [(ConnectionRefusedError, 600), (503, 500)])
def test_only_a_refused_connection_shows_that_it_has_ended(meanwhile, tokens):
    served = Served(metrics(100))
    place = Place(served, URL, None, is_new=False)
    for reply in (metrics(100), meanwhile, metrics(600)):
        served.pages[f"{URL}/metrics"] = reply
        reading = place.read(final=False)
    assert reading.work[1].tokens == tokens


@pytest.mark.parametrize("reply", [500, metrics(float("nan")), metrics(1e300), metrics(110)[:400]])
def test_a_bad_reply_costs_only_that_reading(reply):
    served = Served(metrics(100))
    with pytest.raises(OSError, match=r"malformed|500"):
        served.then(reply)
    assert served.then(metrics(120)).tokens == 20


def test_a_damaged_reply_gives_no_impossible_work():
    rng, served = random.Random(1), Served(metrics(0))
    for tokens in range(500):
        reply = bytearray(metrics(tokens, tokens, flops=tokens))
        reply[rng.randrange(len(reply))] = rng.choice(b'9-e}"\n\xff')
        with suppress(OSError):
            assert all(isfinite(each) and each >= 0 for each in served.then(bytes(reply))[1:5] if each)


def test_without_statistics_it_is_named():
    with pytest.raises(NoCountsError, match="--disable-log-stats"):
        Served(NO_STATS)
    with pytest.raises(NoCountsError, match="--disable-log-stats"):
        Served(metrics(0)).then(NO_STATS)


@pytest.mark.parametrize("status", [307, 401])
def test_a_redirect_or_a_key_ends_the_asking(status):
    with pytest.raises(StatusError, match=str(status)):
        Served(status)
