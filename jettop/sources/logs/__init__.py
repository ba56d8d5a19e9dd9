"""Logs in files and pipes, however they were saved."""

from jettop.sources.logs.source import LogSource, PipeSource

__all__ = ["LogSource", "PipeSource"]
