"""Opens any source from one set of options. Each kind is imported only when it is asked for."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from jettop.model.errors import SUDO_JETTOP, MisuseError
from jettop.specs.overrides import Overrides

if TYPE_CHECKING:
    from jettop.model.sample import Sample
    from jettop.model.timeline import Timeline
    from jettop.sources.board.source import BoardSource
    from jettop.sources.logs import LogSource
    from jettop.sources.source import Source

DEFAULT_INTERVAL_S = 1.0


@dataclass(frozen=True)
class SourceOptions:
    """Where samples come from, and what to assume of them. With nothing set, it is this board."""

    root: Path | None = None  # a folder that stands for /, or a capture
    host: str | None = None
    sudo: bool = False
    unattended: bool = False  # ssh may not ask for a password
    file: str | tuple[str, ...] | None = None  # a log, or a recorder's numbered files; - is standard input
    follow: bool = False
    piped: bool = False  # live text on standard input
    demo: str | None = None  # a scenario
    servers: tuple[str, ...] = ()  # what --server gave
    interval_s: float | None = None  # for a log, only if it has no timestamps
    mark_lines: str | None = None  # a pattern for the lines of a log that name its phases
    usual_interval_s: float | None = None  # for sampling only: it says nothing of how a log was taken
    overrides: Overrides = field(default_factory=Overrides)

    def sampling_s(self, default_s: float = DEFAULT_INTERVAL_S) -> float:
        return self.interval_s or self.usual_interval_s or default_s


def open_source(options: SourceOptions) -> Source[Sample | Timeline]:
    """For a screen: raw samples or blocks of them, as soon as there are any."""
    if options.file is not None:
        return open_log(options, live=True)
    if options.piped:
        if set(options.servers) - {"none"}:
            raise MisuseError(
                "--server needs a board that jettop reads itself, and not piped text; try 'jettop ssh'"
            )
        from jettop.sources.logs import PipeSource

        return PipeSource(0, options.interval_s)
    if options.demo is not None:
        from jettop.sources.demo.scenarios import configure
        from jettop.sources.demo.simulation import DemoSource

        config = configure(options.demo, options.overrides)
        return DemoSource(config, options.sampling_s())
    return open_board(options)


def open_board(options: SourceOptions, *, work: bool = True, power_only: bool = False) -> BoardSource:
    """Raises NoBoardError at once where there is no sign of a Tegra.

    A local board can be read without its `work`, or with `power_only`, which starts no process.
    """
    interval_s = options.sampling_s()
    if options.host is None:
        if options.sudo:
            raise MisuseError(f"--sudo goes with --ssh; on the board itself, run {SUDO_JETTOP}")
        from jettop.sources.board.opening import open_local

        return open_local(options.root, interval_s, options.servers, work=work, power_only=power_only)
    if options.root is not None:
        raise MisuseError("--root and --ssh name two boards; give one")
    from jettop.sources.remote.source import RemoteSource

    servers = options.servers if work else ("none",)
    return RemoteSource(
        options.host, sudo=options.sudo, interval_s=interval_s, batch=options.unattended, servers=servers
    )


def logs_in(paths: Iterable[str]) -> list[tuple[str, ...]]:
    """The paths of each log among these. A recorder's numbered files are one log."""
    from jettop.sources.logs.rotated import group

    return group(paths)


def open_log(options: SourceOptions, *, live: bool = False) -> LogSource:
    """If `live`, the first block is small, and rows are handed on whenever a pipe pauses."""
    from jettop.sources.logs import LogSource

    logs = logs_in(options.file if isinstance(options.file, tuple) else [options.file or ""])
    if len(logs) != 1:
        raise MisuseError(
            f"these files are {len(logs)} logs; name one, or the numbered files of one 'record --max-size'"
        )
    if logs[0] == ("-",) and os.isatty(0):
        raise MisuseError("- reads standard input, which is this terminal; pipe a log in, or name a file")
    return LogSource(
        logs[0], options.interval_s, live=live, follow=options.follow, mark_lines=options.mark_lines
    )
