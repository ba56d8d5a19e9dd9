"""Language models' servers and counted programs that come and go, each under a new name."""

import json
import os
import subprocess
import sys
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import jettop.probe
from benchmarks.bench import DRIVERS
from jettop.workloads.gguf.costs import Model
from jettop.workloads.gguf.header import read_header
from tests.probe.test_tensorrt import STAND_INS, product_model
from tests.sources.remote.sshd import free_port
from tests.workloads.models import write_model
from tests.workloads.servers import stand_in

_SERVER_LIFE_S = 3
_PROGRAM_LIFE_S = 2


def run_servers(folder, llama_server, done):
    """One at a time, each killed in the midst of its work. Returns how many."""
    path = write_model(folder / "model.gguf", width=64, layers=1)
    model, parameters = path.read_bytes(), Model.of(read_header(path)).parameters
    (pretender := folder / "llama-server").symlink_to(stand_in.__file__)
    number = 0
    while not done.is_set():
        number += 1
        path.write_bytes(model.replace(b"tiny", b"%04d" % number, 1))
        port = free_port()
        if llama_server:
            words = [llama_server, "--port", port, "--model", path, "--metrics", "--threads", 1]
        else:
            words = [sys.executable, pretender, "--port", port, path, parameters]
        with subprocess.Popen(
            map(str, words), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as server:
            ends_at = time.monotonic() + _SERVER_LIFE_S
            while time.monotonic() < ends_at and not done.wait(0.2):
                if llama_server:  # the stand-in works unasked
                    _ask(port)
            server.kill()
    return number


def _ask(port):
    with (
        suppress(OSError, HTTPException),
        closing(HTTPConnection("127.0.0.1", port, timeout=5)) as connection,
    ):
        connection.request("POST", "/completion", json.dumps({"prompt": "w1 w2", "n_predict": 20}))
        connection.getresponse().read()


def run_programs(folder, done):
    """One at a time, under the probe, with the tests' stand-in for TensorRT. Returns how many."""
    paths = os.pathsep.join(map(str, [Path(jettop.probe.__file__).parent, STAND_INS]))
    number = 0
    while not done.is_set():
        number += 1
        (folder / f"net{number:06}.onnx").write_bytes(product_model())
        command = [sys.executable, DRIVERS / "counted.py", f"net{number:06}.engine", str(_PROGRAM_LIFE_S)]
        subprocess.run(command, cwd=folder, env={**os.environ, "PYTHONPATH": paths}, check=True)
    return number
