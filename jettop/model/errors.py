"""Failures that users are told of in plain words: what went wrong, and what to do."""

# For remedies. The path is spelled out because sudo does not search the user's own bin folders.
SUDO_JETTOP = 'sudo "$(command -v jettop)"'

# What is said in place of a MemoryError, where a library or a thread's stack does not fit.
_NO_MEMORY = ("failed to map segment", "cannot map zero-fill pages", "can't start new thread")


class JettopError(Exception):
    """The job could not be done. Commands exit 1."""


class MisuseError(JettopError):
    """The request itself is wrong, such as an unknown mode. Commands exit 2."""


class NoBoardError(JettopError):
    """There is no sign of a Tegra where a board was expected."""


def is_lack_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or any(words in str(error) for words in _NO_MEMORY)


def out_of_memory(log: str) -> JettopError:
    return JettopError(f"ran out of memory on {log}; split it, or read it on a machine with more")
