"""Sorts files into runs: each log with its benchmark's output, and each stored summary."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from typing import Literal, NamedTuple

from jettop.analysis.runs.document import Document
from jettop.analysis.runs.names import loose_stem, stem
from jettop.model.errors import JettopError
from jettop.model.saved_files import COMPRESSED_ENDING, as_text
from jettop.runtime.documents import read_documents
from jettop.sources.logs.files import name_of
from jettop.sources.logs.readers import is_log
from jettop.sources.opening import SourceOptions, logs_in, open_log

_HEAD_BYTES = 2**18
_STORED = re.compile(r'\s*(\[\s*)?\{.*?"(device_certain|metrics)"\s*:', re.DOTALL)
_ABOUT_THE_FOLDER = re.compile(r"(readme|licen[cs]e)(\.\w+)?", re.IGNORECASE)
_LOG_ENDINGS = {".log", ".jettop", ".rec"}

_Kind = Literal["log", "benchmark", "stored"]


class RunFiles(NamedTuple):
    """The files of one run. It has a log, a benchmark's output or both, or else a summary that was stored."""

    name: str
    log: tuple[str, ...] = ()
    benchmark: str | None = None
    stored: Document | None = None


class Found(NamedTuple):
    """The runs, in the order given, and why each other file is none."""

    runs: list[RunFiles]
    strays: list[str]  # such as a README, or a model
    unreadable: list[str]  # those that are named like a run's files


def runs_in(paths: Sequence[str]) -> Found:
    logs = logs_in(paths)
    kinds: dict[tuple[str, ...], _Kind] = {}
    refused: dict[str, JettopError] = {}
    stored: dict[str, list[Document]] = {}
    for files in logs:
        try:
            kind = _kind_of(files[0]) or (_vetted(files) if len(logs) > 1 else "log")
            if kind == "stored":
                stored[files[0]] = read_documents(files[0])
            kinds[files] = kind
        except JettopError as error:
            refused[files[0]] = error
    if not kinds:
        raise JettopError("\n".join(map(str, refused.values())))
    endings = _LOG_ENDINGS | {_ending(files[0]) for files in kinds} - {""}
    strays = [path for path in refused if _is_stray(path, endings)]
    reasons = {path: re.split(r"\. jettop reads|;", str(error))[0] for path, error in refused.items()}
    return Found(
        list(_paired([(files, kinds[files]) for files in logs if files in kinds], stored)),
        [reasons[path] for path in strays],
        [reasons[path] for path in refused if path not in strays],
    )


def _kind_of(path: str) -> _Kind | None:
    """By how it begins. A pipe cannot be read twice, and is taken for a log."""
    from xopen import xopen

    if _is_never_a_run(path):
        return None
    if path == "-" or not os.path.isfile(path):
        return "log"
    try:
        with xopen(path, "rb", threads=0) as file:
            text = as_text(file.read(_HEAD_BYTES))
    except Exception:  # the reader of logs names the fault, or reads up to it
        return None
    if is_log(text.encode()):
        return "log"
    from jettop.workloads.benchmarks.output import recognises

    return "stored" if _STORED.match(text) else "benchmark" if recognises(text) else None


def _vetted(files: tuple[str, ...]) -> _Kind:
    """A log may begin with much else. Raises the reason if it is none."""
    if _ABOUT_THE_FOLDER.fullmatch(os.path.basename(files[0])):  # it may well quote a log
        raise JettopError(f"{name_of(files)} is not a run")
    with closing(open_log(SourceOptions(file=files)).blocks()) as blocks:
        next(blocks, None)
    return "log"


def _is_stray(path: str, endings: set[str]) -> bool:
    """Whether a file that gave no run was never meant to be one. `endings` are those of runs."""
    if not os.path.exists(path):
        return False
    with suppress(OSError):
        if _is_never_a_run(path) or os.path.samestat(os.stat(path), os.fstat(1)):  # as after `> runs/all.csv`
            return True
    if _ending(path) == ".json" and os.path.getsize(path):  # as a rule, another program's settings
        return _kind_of(path) is None
    return _ending(path) not in endings


def _is_never_a_run(path: str) -> bool:
    return os.path.isdir(path) or bool(_ABOUT_THE_FOLDER.fullmatch(os.path.basename(path)))


def _ending(path: str) -> str:
    return os.path.splitext(COMPRESSED_ENDING.sub("", path))[1].lower()


def _paired(
    given: Sequence[tuple[tuple[str, ...], _Kind]], stored: dict[str, list[Document]]
) -> Iterator[RunFiles]:
    logs = [files for files, kind in given if kind == "log"]
    outputs = _outputs_of(logs, [files[0] for files, kind in given if kind == "benchmark"])
    taken = {path for paths in outputs.values() for path in paths}
    for files, kind in given:
        name = name_of(files)
        if kind == "log" and len(outputs[files]) > 1:
            yield from (RunFiles(name_of([path]), files, path) for path in outputs[files])
        elif kind == "log":
            yield RunFiles(name, files, next(iter(outputs[files]), None))
        elif kind == "stored":
            documents = stored[files[0]]
            yield from (RunFiles(each["name"] if documents[1:] else name, stored=each) for each in documents)
        elif files[0] not in taken:
            yield RunFiles(name, benchmark=files[0])


def _outputs_of(logs: Sequence[tuple[str, ...]], outputs: Sequence[str]) -> dict[tuple[str, ...], list[str]]:
    """An output goes with each log of its stem, or else with the only one whose name is nearly the same."""
    exact, loose = (defaultdict[str, list[tuple[str, ...]]](list) for _ in range(2))
    stems = set(map(stem, outputs))
    for log in dict.fromkeys(logs):
        name = name_of(log).replace(".*", "")  # of a recorder's numbered files
        exact[stem(name)].append(log)
        if stem(name) not in stems:
            loose[loose_stem(name)].append(log)
    found: dict[tuple[str, ...], list[str]] = {log: [] for log in logs}
    for path in outputs:
        near = loose[loose_stem(path)]
        for log in exact[stem(path)] or (near if len(near) == 1 else ()):
            found[log].append(path)
    return found
