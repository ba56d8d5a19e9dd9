"""Starts a real llama-server."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager, suppress
from urllib.request import urlopen

from tests.waiting import until


def get(url):
    with suppress(OSError), urlopen(url) as reply:
        return json.load(reply)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serve(llama_cpp, folder, *options, port=None, env=None):
    """Serves the folder's model.gguf, and gives the address."""
    port = port or free_port()
    command = [llama_cpp / "llama-server", "-m", "model.gguf", "-t", "1", "-c", "8192", *options]
    command += [] if env else ["--port", str(port)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, env={**os.environ, **(env or {})}, **quiet) as server:
        try:
            until(lambda: get(f"http://127.0.0.1:{port}/health"))
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()
