"""Opens this machine, a folder or a capture, with the supplements that belong to each."""

import os
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from jettop.model.errors import JettopError, MisuseError
from jettop.model.sample import Draft
from jettop.sources.board.busiest_process import BusiestProcess, usage_under
from jettop.sources.board.files import Files
from jettop.sources.board.local import LocalFiles
from jettop.sources.board.pacing import FIRST_FRAME_S
from jettop.sources.board.readers import power_readers
from jettop.sources.board.source import BoardSource
from jettop.sources.source import Kind, Supplement

THIS_MACHINE = Path("/")


def open_local(
    root: Path | None,
    interval_s: float,
    servers: Sequence[str] = (),
    *,
    work: bool = True,
    power_only: bool = False,
) -> BoardSource:
    kind, name = _kind_of(root), "this board" if root is None else str(root)
    if power_only:
        return BoardSource(kind, name, interval_s, _files(root, interval_s, 0.0), readers=power_readers)
    if kind == "capture" and set(servers) - {"none"}:
        raise MisuseError(f"--server needs a live board, and {name} is a capture")
    workloads = [_work(interval_s, servers)] if work and kind != "capture" else []
    files = _files(root, interval_s)
    usage_of = partial(usage_under, (root or THIS_MACHINE) / "proc")
    busiest = [] if kind == "capture" else [BusiestProcess(usage_of)]
    supplements = [*_supplements(kind, interval_s), *busiest, *workloads]
    source = BoardSource(kind, name, interval_s, files, supplements)
    if kind == "board" and (program := shutil.which("tegrastats")):
        from jettop.sources.board.tegrastats import LocalChild

        source.start_tegrastats = partial(LocalChild, program)
    return source


def read_once(root: Path) -> Draft:
    """What the files say now, with no wait and no supplements, and so with no CPU load."""
    source = BoardSource(_kind_of(root), str(root), 1.0, _files(root, 1.0, 0.0))
    try:
        return next(source.drafts())
    finally:
        source.stop()


def _kind_of(root: Path | None) -> Kind:
    if root is None:
        return "board"
    if not root.exists():
        raise JettopError(f"{root} does not exist; --root takes a folder, or a capture from 'jettop doctor'")
    return "root" if root.is_dir() else "capture"


def _files(root: Path | None, interval_s: float, first_s: float = FIRST_FRAME_S) -> Files:
    if root is None or root.is_dir():
        return LocalFiles(root or THIS_MACHINE, interval_s, first_s)
    from jettop.sources.board import capture

    return capture.CaptureFiles(capture.load(root), interval_s)


def _work(interval_s: float, servers: Sequence[str]) -> Supplement:
    from jettop.workloads.live import LiveWork
    from jettop.workloads.reports import LocalReports
    from jettop.workloads.servers.machine import ThisMachine
    from jettop.workloads.servers.origin import Servers, parse_urls

    return LiveWork(Servers(ThisMachine(), parse_urls(servers), interval_s), LocalReports(interval_s))


def _supplements(kind: Kind, interval_s: float) -> list[Supplement]:
    if kind != "board":
        return []
    from jettop.sources.board.tegrastats import LocalChild, Tegrastats
    from jettop.sources.board.thor import Nvml

    supplements: list[Supplement] = [Nvml()]
    if program := shutil.which("tegrastats"):
        supplements.append(Tegrastats(partial(LocalChild, program), interval_s, is_root=os.geteuid() == 0))
    return supplements
