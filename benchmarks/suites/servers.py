"""What a language model's server adds to the dashboard, and what looking for one costs"""

import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.bench import DRIVERS, JETTOP, output_of
from benchmarks.suites.dashboard import CPU, HAS_DATA
from benchmarks.suites.pages import SLEEPERS, crowded
from benchmarks.tables import compared, comparison
from jettop.workloads.gguf.costs import Model
from jettop.workloads.gguf.header import read_header
from tests.workloads.models import write_model
from tests.workloads.servers import stand_in

NEEDS_BOARD = True
_VOCABULARY = 128_256  # Llama 3's, so that the header is as long as a real one


def run(bench):
    def search():
        return {CPU: float(output_of(sys.executable, DRIVERS / "search.py", 2 * bench.seconds))}

    def added():
        """The two run at once: what else the machine does moves each by more than their difference."""
        with ThreadPoolExecutor() as pool:
            without = pool.submit(bench.rig.watch, [*JETTOP, "--server", "none"], HAS_DATA, bench.seconds)
            beside = bench.rig.watch(JETTOP, "tokens/s", bench.seconds)
        return {figure: beside[figure] - without.result()[figure] for figure in (CPU, "rss_mb")}

    results = bench.in_turn(
        {"added": partial(_beside_a_server, added), "search": search, "crowded": partial(crowded, search)}
    )
    yield comparison(
        "Language models' servers",
        "A stand-in for llama-server makes 18 tokens a second, and is found by its process.",
        "",
        [
            compared("CPU that a server adds to the dashboard", "ms/s", results["added"][CPU], limit=2),
            compared("Memory that it adds", "MiB", results["added"]["rss_mb"], limit=2),
            compared("Looking for one", "ms/s", results["search"][CPU], limit=0.3),
            compared(f"… among {SLEEPERS:,} more processes", "ms/s", results["crowded"][CPU], limit=0.3),
        ],
    )


def _beside_a_server(measure):
    with tempfile.TemporaryDirectory() as folder:
        model = write_model(Path(folder, "model.gguf"), width=64, vocabulary=_VOCABULARY)
        (program := Path(folder, "llama-server")).symlink_to(stand_in.__file__)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        words = [sys.executable, program, "--port", port, model, Model.of(read_header(model)).parameters]
        with subprocess.Popen(list(map(str, words)), stdout=subprocess.PIPE) as server:
            try:
                server.stdout.readline()
                return measure()
            finally:
                server.kill()
