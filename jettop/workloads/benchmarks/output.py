"""Collects a benchmark's output, from a file or as it runs, and tells which benchmark it is."""

import os
import time
from collections.abc import Sequence
from itertools import dropwhile
from pathlib import Path

from jettop.model.errors import JettopError
from jettop.model.saved_files import as_text
from jettop.workloads.benchmarks import llama_bench, trtexec
from jettop.workloads.benchmarks.result import Benchmark, Origin, Result, with_ops

MAX_MIB = 16  # leaving out trtexec's verbose lines; a real run has some 15 kB
MAX_LINES = 100_000
_PROGRAMS = {"trtexec", "llama-bench"}
_WRAPPERS = {"sudo", "env", "nice", "taskset", "chrt", "timeout", "stdbuf", "numactl", "docker"}


def is_benchmark(command: Sequence[str]) -> bool:
    names = [os.path.basename(word) for word in command]
    return not _PROGRAMS.isdisjoint(names if names[0] in _WRAPPERS else names[:1])


def recognises(text: str) -> bool:
    return trtexec.recognises(text) or llama_bench.recognises(text)


class Output:
    """What a benchmark has printed so far, less the verbose lines that are not about sparse layers."""

    def __init__(self, command: Sequence[str] = (), folder: str = "") -> None:
        """Give the command that is about to run, or the folder of a saved output."""
        self._command, self._folder, self._started = command, folder, time.time()
        self._kept = bytearray()
        self._unfinished = b""
        self._arrivals = [self._started]  # of the first byte of each line, the unfinished one too

    @property
    def overflowed(self) -> bool:
        return len(self._kept) + len(self._unfinished) > MAX_MIB << 20 or len(self._arrivals) - 1 > MAX_LINES

    def feed(self, chunk: bytes) -> None:
        if not self.overflowed:
            now = time.time()
            if not self._unfinished:
                self._arrivals[-1] = now
            *lines, self._unfinished = (self._unfinished + chunk).split(b"\n")
            wanted = [line + b"\n" for line in lines if b"] [V] " not in line or b"(Sparsity)" in line]
            self._kept += b"".join(wanted)
            self._arrivals += [now] * len(wanted)

    def results(self) -> list[Result]:
        if self.overflowed:
            raise JettopError(
                f"over {MAX_MIB} MiB or {MAX_LINES:,} lines is too long for a benchmark's output"
            )
        text = as_text(bytes(self._kept) + self._unfinished)
        if trtexec.recognises(text):
            return trtexec.parse(text)
        if not llama_bench.recognises(text):
            raise JettopError("this is not the output of trtexec or llama-bench")
        arguments = [*dropwhile(lambda word: os.path.basename(word) not in _PROGRAMS, self._command)]
        arrivals = self._arrivals if self._command else ()
        return llama_bench.parse(text, Origin(self._folder, arguments, self._started, arrivals))


def read_benchmark(path: Path, ops_per_item: float | None = None) -> Benchmark:
    from xopen import xopen

    output = Output(folder=str(path.parent))
    try:
        with xopen(path, "rb", threads=0) as file:
            while not output.overflowed and (chunk := file.read(1 << 20)):
                output.feed(chunk)
        return with_ops(output.results(), ops_per_item)
    except Exception as error:  # each decompressor has errors of its own
        raise JettopError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
