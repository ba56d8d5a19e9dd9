"""Against a real Ollama before 0.30, and a real llama-server as the child that later versions start."""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

import pytest

from jettop.workloads.gguf.costs import Model
from jettop.workloads.gguf.header import read_header
from jettop.workloads.servers.machine import ThisMachine
from jettop.workloads.servers.ollama import describe
from tests.waiting import until
from tests.workloads.models import write_model
from tests.workloads.real.test_llama_server import (  # noqa: F401
    EXPERTS,
    USED,
    board,
    by_hand,
    client,
    free_port,
    get,
    measure,
    searching,
)

# ruff: noqa: F811

# What Ollama 0.30 to 0.40 pass after the model and the port.
ARGUMENTS = (
    "--host 127.0.0.1 --no-webui --offline -c 4096 -np 1 --log-verbosity 4 --no-log-prefix "
    "--no-log-timestamps --no-jinja --chat-template chatml --flash-attn auto -b 512 -ub 512 "
    "--context-shift --keep 4"
)
OLLAMAS_USER, OUR_USER = 61001, 61002
ROUNDS = [[(300, 200)], [(100, 100)]]


class Running(NamedTuple):
    url: str
    child_url: str
    blob: Path


def post(url, **body):
    with urlopen(url, json.dumps(body).encode()) as reply:
        return reply.read()


def load(url, model):
    post(f"{url}/api/generate", model=model, options={"num_thread": 1})


@pytest.fixture
def program():
    if not (folder := os.environ.get("JETTOP_TEST_OLLAMA")):
        pytest.skip("needs Ollama's bin folder in JETTOP_TEST_OLLAMA; see .ci/libraries")
    return Path(folder, "ollama")


@pytest.fixture
def serving(program, llama_cpp):
    """Ollama with a dense and an expert model. The child has the expert one, and starts once it is there."""

    @contextmanager
    def start(*, child=False, user=None, port=None, **variables):
        home, port, child_port = Path(tempfile.mkdtemp()), port or free_port(), free_port()
        url, link = f"http://127.0.0.1:{port}", home / "blob"
        if user:
            os.chown(home, user, user)
        env = {"HOME": str(home), "OLLAMA_NO_CLOUD": "1", "OLLAMA_HOST": url, "LLAMA_ARG_THREADS": "1"}
        env |= {"OLLAMA_MODELS": str(home / "models"), "PATH": os.defpath, **variables}
        server = shlex.quote(str(llama_cpp / "llama-server"))
        script = (
            f'(until [ -e blob ]; do sleep 0.1; done; exec {server} --model "$(readlink blob)" '
            f"--port {child_port} {ARGUMENTS}) & "
        )
        command = ["sh", "-c", f"{script * child}exec {shlex.quote(str(program))} serve"]
        quiet = {"stdout": subprocess.DEVNULL, "cwd": home, "env": env}
        with subprocess.Popen(command, user=user, start_new_session=True, **quiet) as ollama:
            try:
                until(lambda: get(f"{url}/api/version") or ollama.poll() is not None)
                assert ollama.poll() is None, "Ollama ended; its last words are under 'Captured stderr'"
                for name, experts in (("dense", 0), ("experts:8x", 1)):
                    write_model(home / "model.gguf", experts=EXPERTS * experts, used=USED * experts)
                    (home / "Modelfile").write_text("FROM ./model.gguf\nSYSTEM s3cret\n")
                    subprocess.run([program, "create", name], check=True, **quiet)
                blob = max((home / "models/blobs").iterdir(), key=lambda path: path.stat().st_size)
                if child:
                    link.symlink_to(blob)
                    until(lambda: get(f"http://127.0.0.1:{child_port}/health"))
                yield Running(url, f"http://127.0.0.1:{child_port}", blob)
            finally:
                os.killpg(ollama.pid, signal.SIGKILL)
                shutil.rmtree(home)

    return start


@pytest.mark.parametrize("is_named", [False, True])
def test_its_own_runner_is_named_only_while_a_model_is_loaded(serving, measure, is_named):
    with serving() as ollama:
        options = ["--server", ollama.url] * is_named
        assert "Ollama" not in " ".join(measure(["sleep", "0.5"], *options)["notes"])
        load(ollama.url, "dense")
        report = measure(["sleep", "0.5"], *options)
    assert "use Ollama 0.30 or later" in " ".join(report["notes"])
    assert "workload" not in report


def test_its_shapes_count_as_the_file_does_and_asking_keeps_nothing_loaded(serving):
    with serving() as ollama:
        assert describe(ThisMachine(), ollama.url, str(ollama.blob)) is None
        for model in ("experts:8x", "dense"):
            load(ollama.url, model)
        before = get(f"{ollama.url}/api/ps")
        description = describe(ThisMachine(), ollama.url, str(ollama.blob))
        assert get(f"{ollama.url}/api/ps") == before  # with the times at which they expire
        from_file = Model.of(read_header(ollama.blob))
    assert description.loaded.name == "experts:8x"
    assert vars(Model.of(description.header)) | {"name": ""} == vars(from_file) | {"name": ""}
    assert "s3cret" not in repr(description)


def assert_counted(work, name):
    tokens, prompt_tokens, ops = by_hand(ROUNDS, experts=True)
    assert (work["name"], work["items"], work["prompt_tokens"]) == (name, tokens, prompt_tokens)
    assert work["ops"] == pytest.approx(ops, rel=0.05)
    assert not work["at_least"]


@pytest.mark.parametrize("is_named", [False, True])
def test_the_child_is_counted_under_ollamas_name_for_the_model(serving, measure, is_named):
    with serving(child=True, LLAMA_ARG_ENDPOINT_METRICS="1") as ollama:
        load(ollama.url, "experts:8x")
        report = measure(client(ollama.child_url, ROUNDS), *["--server", f"{ollama.url}/v1"] * is_named)
    assert_counted(report["workload"], "experts:8x F16")


def test_as_ollama_starts_it_the_count_is_a_lower_bound(serving, measure):
    with serving(child=True) as ollama:
        work = measure(client(ollama.child_url, ROUNDS, pause_s=1))["workload"]
    assert (work["name"], work["items"], work["at_least"]) == ("tiny F16", 300, True)
    assert "LLAMA_ARG_ENDPOINT_METRICS=1" in work["missed"]


# It imports all that it needs first, as the other user may not be able to read it.
AS_ANOTHER_USER = """
import json, os, subprocess, sys, heapq, http.client, encodings.idna
from jettop.model.sample import Draft
from jettop.workloads.servers import kinds, machine, origin, watch
servers, user = origin.Servers(machine.ThisMachine(), None, 0.1), int(sys.argv[1])
client = subprocess.Popen(["sh", "-c", 'read go && exec "$@"', "sh", *sys.argv[2:]], stdin=subprocess.PIPE)
os.setgroups([]), os.setgid(user), os.setuid(user)
servers.wait()
client.communicate(b"\\n")
servers.finish()
[work] = [each.work for each in servers.sightings(Draft())]
named = dict(name=work.workload.name, at_least=work.workload.missed)
print(json.dumps(dict(named, items=work.items, prompt_tokens=work.prompt_tokens, ops=work.ops)))
"""


@pytest.mark.skipif(os.getuid() != 0, reason="needs root, to be two other users")
def test_another_users_ollama_gives_the_shapes_of_a_file_that_we_cannot_read(serving):
    try:
        socket.create_server(("127.0.0.1", 11434)).close()
    except OSError:
        pytest.skip("needs Ollama's own port, which is taken")
    with serving(child=True, user=OLLAMAS_USER, port=11434, LLAMA_ARG_ENDPOINT_METRICS="1") as ollama:
        load(ollama.url, "experts:8x")
        command = [sys.executable, "-c", AS_ANOTHER_USER, str(OUR_USER), *client(ollama.child_url, ROUNDS)]
        work = json.loads(subprocess.check_output(command))
    assert_counted(work, "experts:8x F16")
