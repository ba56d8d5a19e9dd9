"""Examines a board: what each subsystem gives, what it lacks, the remedy, and whether tegrastats agrees."""

from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path

from jettop.doctor import trial
from jettop.doctor.checks import CHECKS, Evidence, against_tegrastats
from jettop.doctor.report import Diagnosis
from jettop.model.newfile import reserved
from jettop.runtime.live import settle
from jettop.sources.board import capture
from jettop.sources.board.readers.cpu import STAT
from jettop.sources.opening import SourceOptions, open_board


def examine(
    options: SourceOptions, capture_to: Path | None = None, announce: Callable[[], None] = lambda: None
) -> list[Diagnosis]:
    """`announce` is called before the seconds that the comparison with tegrastats takes."""
    source = open_board(replace(options, interval_s=trial.FRAME_S, servers=("none",)))
    earlier_stat = source.decoder.discovered.get(STAT)
    with closing(iter(source)) as samples:
        settled = settle(source, samples)
        evidence = Evidence(source, settled.sample, settled.gauge.setup)
        with reserved(capture_to) if capture_to else nullcontext() as file:
            moments = trial.run(source, announce) if source.kind in ("board", "remote") else []
            board = capture.entries_of(source, earlier_stat)
            if isinstance(source.files, capture.CaptureFiles):
                beside = trial.kept_in(source.files.entries)
            else:
                beside = trial.entries_of(moments, board)
            if file:
                file.write(capture.render([*board, *beside], capture.MADE_BY).encode())
    # A live board is judged by its capture too, which is why a capture gives the same answer anywhere.
    diagnoses = [*(check(evidence) for check in CHECKS), against_tegrastats(board, beside)]
    return list(filter(None, diagnoses))
