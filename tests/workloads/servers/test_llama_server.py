"""Reading a server by its address: what is counted, when it is asked, and what a bad one costs."""

import json
import threading
import time
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jettop as api
from jettop.model.errors import MisuseError
from jettop.workloads.servers.llama_server import LlamaServer
from jettop.workloads.servers.origin import parse_urls
from jettop.workloads.servers.server import NoCountsError
from tests import boards
from tests.waiting import until
from tests.workloads.models import write_model
from tests.workloads.servers.conftest import BODY, HEAD, PARAMETERS, OurMachine
from tests.workloads.servers.stand_in import SECRET, Engine, StandIn


def counters(server):
    return [path for path in server.asked if path in ("/slots", "/metrics")]


def test_work_from_before_we_came_is_left_out(server, watch):
    server.work((500, 500))
    board = watch(server.url)
    server.work((100, 40))
    facts = board.reaches(40).facts
    assert (facts["workload.name"], facts["workload.unit"]) == ("tiny F16", "tokens")
    attention = 4 * 2 * 64 * sum(range(1, 141))
    assert (board.total("items"), board.total("prompt_tokens")) == (40, 100)
    assert board.total("ops") == 2 * (140 * BODY + 40 * HEAD) + attention
    cache = 2 * 2 * 2 * 64 * (100 + sum(range(101, 141)))
    assert 1e9 * board.total("gigabytes") == pytest.approx(40 * 2 * (BODY + HEAD) + cache)


def test_an_idle_gpu_gets_one_question_to_settle_the_totals(server, watch):
    board = watch(server.url)
    for _ in range(20):
        board.sample(load_pct=0)
        time.sleep(0.02)
    assert counters(server).count("/slots") == 1
    server.work((10, 50), steps=20)
    board.reaches(20)
    board.servers.wait()
    server.work()
    asked = counters(server).count("/slots")
    board.until(lambda _: board.total("items") == 50, load_pct=0)
    board.until(lambda draft: not draft.work, load_pct=0)
    time.sleep(0.3)
    board.sample(load_pct=0)
    assert counters(server).count("/slots") == asked + 1


def test_a_sleeping_server_is_not_woken(server, watch):
    server.props["is_sleeping"] = True
    board = watch(server.url)
    board.until(lambda _: server.asked.count("/props") > 3)
    assert set(server.asked) == {"/props"}


def test_a_server_of_unknown_habits_gets_ever_longer_rests(server, monkeypatch):
    reader, asked_at = LlamaServer(OurMachine(), server.url, None, False), []
    for second in range(70):
        monkeypatch.setattr("jettop.workloads.servers.llama_server.monotonic", lambda now=second: now)
        asked_at += [second] * (reader.read(final=False) is not None)
    assert asked_at == [0, 1, 2, 3, 5, 9, 17, 33, 65]


def test_a_long_prompt_is_spread_over_the_time_that_it_took(server, watch):
    board = watch(server.url)
    server.work((2000, 1), steps=1)
    named = board.until(lambda draft: draft.work)
    assert named.work[0].rates.ops_per_s is None
    seen_at = time.monotonic()
    board.until(lambda _: server.asked.count("/slots") > 4)
    took_s = time.monotonic() - seen_at
    server.work()
    (work,) = board.reaches(1).work
    assert work.end_s - work.start_s >= took_s


def test_without_metrics_it_says_at_least(server, watch):
    server.replies["/metrics"] = 501
    board = watch(server.url)
    server.work((10, 30))
    assert "--metrics" in board.reaches(30).facts["workload.missed"]
    assert board.total("prompt_tokens") is None


@pytest.mark.parametrize(
    ("damage", "why"),
    [
        (lambda path: path.unlink(), "cannot be read"),
        (lambda path: path.write_bytes(path.read_bytes()[:200]), "cut short"),
        (lambda path: write_model(path, width=64, layers=1), "another model"),
    ],
)
def test_a_broken_model_file_costs_only_the_flops(server, watch, model, damage, why):
    damage(model)
    board = watch(server.url)
    server.work((10, 30))
    assert why in board.reaches(30).facts["server.note"]
    assert (board.facts["workload.name"], board.total("ops"), board.total("gigabytes")) == (
        "model",
        None,
        None,
    )


def test_another_quantisation_at_the_models_path_is_not_counted(server, watch):
    meta = {"n_params": PARAMETERS, "size": PARAMETERS // 2}
    server.replies["/v1/models"] = json.dumps({"data": [{"meta": meta}]}).encode()
    assert watch(server.url).note("another model")


def endless(handler):
    handler.send_response(200)
    handler.end_headers()
    while True:
        handler.wfile.write(b" " * 2**16)


@pytest.mark.parametrize(
    ("path", "reply", "note"),
    [
        ("/slots", b'[{"id": "x"', "malformed"),
        ("/slots", b"[" * 100_000, "malformed"),
        ("/metrics", b"llamacpp:prompt_tokens_total NaN\n", "malformed"),
        ("/metrics", b"<html>", "malformed"),
        ("/slots", endless, "over 4 MiB"),
        ("/slots", lambda handler: handler.wfile.write(SECRET.encode() + b"\r\n\r\n"), "not HTTP"),
        ("/slots", 302, "status 302"),
        ("/metrics", 401, "wants an API key"),
    ],
    ids=lambda value: str(value)[:20] if not callable(value) else "",
)
def test_a_bad_reply_costs_only_that_reading(server, watch, path, reply, note):
    board = watch(server.url)
    server.replies[path] = reply
    server.work((10, 30))
    assert SECRET not in board.note(note)
    server.replies.clear()
    assert "server.note" not in board.reaches(30).facts
    assert board.total("items") == 30
    assert "/elsewhere" not in server.asked


def test_a_server_that_hangs_holds_up_no_sample_and_no_other_server(server, watch, model):
    with closing(StandIn(model, PARAMETERS)) as hung:
        board, released = watch(server.url, hung.url), threading.Event()
        hung.replies["/props"] = lambda _: released.wait()
        server.work((10, 30))
        board.reaches(30)
        released.set()


@pytest.mark.parametrize("is_missed", [False, True])
def test_a_restarted_server_is_counted_from_zero(model, watch, is_missed):
    with closing(StandIn(model, PARAMETERS)) as first:
        board = watch(first.url)
        first.work((100, 300))
        board.reaches(300)
        board.servers.wait()
    if is_missed:
        board.note("connection refused")
    with closing(StandIn(model, PARAMETERS, first.server_port)) as second:
        second.work((10, 30))
        board.reaches(330)
    assert board.total("items") == 330


def test_a_server_that_comes_back_with_metrics_is_counted_in_full(server):
    server.replies["/metrics"] = 501
    server.work((10, 5), (10, 5))
    reader = LlamaServer(OurMachine(), server.url, None, False)
    reader.read(final=True)
    server.engine, server.replies = Engine(), {}
    server.work((10, 30))
    assert (reader.read(final=True).prompt_tokens, reader.workload.missed) == (10, "")


def test_no_proxy_is_used(server, watch, monkeypatch):
    with closing(StandIn()) as proxy:
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, proxy.url)
        monkeypatch.delenv("no_proxy", raising=False)
        watch(server.url)
        assert (proxy.asked, bool(server.asked)) == ([], True)


NUMBERS = st.sampled_from([0, 1, 2, 7, 500, 2**31])
TOKENS = st.fixed_dictionaries(
    {"has_next_token": st.booleans(), "n_decoded": NUMBERS, "n_remain": st.integers()}
)
SLOTS = st.fixed_dictionaries(
    {"id": st.integers(0, 2), "is_processing": st.booleans(), "id_task": NUMBERS, "next_token": TOKENS},
    optional={"n_prompt_tokens": NUMBERS, "n_prompt_tokens_processed": NUMBERS},
)
TOTALS = st.lists(st.one_of(NUMBERS, st.sampled_from([1e-300, 0.5, 1e29, 1e300])), min_size=5, max_size=5)
NAMES = "prompt_tokens_total tokens_predicted_total n_decode_total n_tokens_max requests_processing"


@pytest.fixture(scope="module")
def shared_model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model") / "model.gguf", width=64, layers=2, hidden=128)


@given(st.lists(st.tuples(st.lists(SLOTS, max_size=3), st.none() | TOTALS), max_size=5))
def test_no_run_of_replies_breaks_the_reader(shared_model, looks):
    class Replaying(OurMachine):
        def request(self, url, body=None):
            if url == "/metrics" and totals:
                return "".join(
                    f"llamacpp:{k} {v}\n" for k, v in zip(NAMES.split(), totals, strict=True)
                ).encode()
            props = {"model_path": str(shared_model), "data": [{"meta": {"n_params": PARAMETERS}}]}
            return json.dumps(slots if url == "/slots" else props).encode()

    reader = LlamaServer(Replaying(), "", None, True)
    for look in looks:
        slots, totals = look
        try:
            progress = reader.read(final=True)
        except (OSError, NoCountsError):
            continue
        assert all(0 <= (figure or 0) < float("inf") for figure in progress)


@pytest.mark.parametrize("field", ["n_remain", "n_params", "size"])
def test_a_number_too_large_for_a_float_is_malformed(shared_model, field):
    numbers = {"n_decoded": 1, "n_params": PARAMETERS, field: 10**400}

    class Replying(OurMachine):
        def request(self, url, body=None):
            if url == "/metrics":
                return b"llamacpp:prompt_tokens_total 5\nllamacpp:tokens_predicted_total 9"
            slots = [{"id": 0, "is_processing": True, "next_token": numbers}]
            props = {"model_path": str(shared_model), "data": [{"meta": numbers}]}
            return json.dumps(slots if url == "/slots" else props).encode()

    with pytest.raises(OSError, match="malformed"):
        LlamaServer(Replying(), "", None, True).read(final=True)


@pytest.mark.parametrize(
    ("words", "urls"),
    [
        ([], []),  # the tests' environment says none
        (["none"], []),
        (["localhost:8080", "http://localhost:8080/v1/"], ["http://localhost:8080"]),
        (["https://[::1]:8443/llm"], ["https://[::1]:8443/llm"]),
    ],
)
def test_addresses(words, urls):
    assert parse_urls(words) == urls


@pytest.mark.parametrize(
    "text", ["8080", "", "ftp://x", "http://", "x:port", "a b", "http://me:s3cret@x", "x?key=s3cret", "x\x1b"]
)
def test_what_is_no_address_is_refused_and_a_key_is_not_repeated(text):
    with pytest.raises(MisuseError, match="--server takes") as refusal:
        parse_urls([text])
    assert "s3cret" not in str(refusal.value)


def test_a_run_names_a_bystander_beside_the_server(server, jettop, tmp_path):
    root = boards.unpack("orin-nano", tmp_path / "board")
    go, done = tmp_path / "go", tmp_path / "done"

    def serve():
        until(go.exists)
        with api.workload("bystander") as work:
            server.work((100, 40))
            work.add(5)
        done.touch()

    threading.Thread(target=serve, daemon=True).start()
    script = f"touch {go}; until [ -e {done} ]; do sleep 0.05; done"
    ran = jettop("run", "--root", root, "--server", server.url, "--report", "-", "--", "sh", "-c", script)
    notes = " ".join(json.loads(ran.stdout)["notes"])
    assert "any other client" in notes
    assert "The work of bystander was reported from outside" in notes


def test_run_record_and_python_agree(server, jettop, tmp_path):
    root = boards.unpack("orin-nano", tmp_path / "board")
    go, done = tmp_path / "go", tmp_path / "done"

    def serve():
        until(go.exists)
        server.work((100, 40), (100, 60))
        done.touch()

    threading.Thread(target=serve, daemon=True).start()
    script = f"touch {go}; until [ -e {done} ]; do sleep 0.05; done"
    options = ["--root", root, "--server", server.url, "--record", tmp_path / "run.jettop", "--report", "-"]
    ran = jettop("run", *options, "--", "sh", "-c", script)
    work = json.loads(ran.stdout)["workload"]
    assert (work["items"], work["prompt_tokens"], work["unit"], work["at_least"]) == (
        100,
        200,
        "tokens",
        False,
    )
    assert "100 tokens, 200 prompt tokens" in " ".join(ran.stderr.split())
    assert json.loads(jettop("summary", "--json", tmp_path / "run.jettop").stdout)["workload"] == work
    assert SECRET not in (tmp_path / "run.jettop").read_text()

    for sample in api.samples(0.05, root=root, server=server.url):
        server.work((10, 5))
        if sample.get("workload.bandwidth_pct"):
            break
    assert sample.facts["workload.name"] == "tiny F16"
