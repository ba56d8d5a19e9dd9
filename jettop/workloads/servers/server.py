"""What every kind of server gives, and what their replies have in common."""

import re
from collections.abc import Callable
from typing import Annotated, NamedTuple, Protocol, TypeVar

import msgspec

from jettop.model.work import Workload

Reply = TypeVar("Reply")
Count = Annotated[int, msgspec.Meta(ge=0, le=2**31)]
Integer = Annotated[int, msgspec.Meta(ge=-(2**62), le=2**62)]  # JSON's own can overflow a float
MALFORMED = "its reply is malformed"
LONGEST_NAME = 60
_LARGEST_TOTAL = 1e30


class Progress(NamedTuple):
    """What a server has done since its last progress. What it cannot tell is None."""

    working: bool  # it has a request in hand
    tokens: float = 0.0
    ops: float | None = None
    prompt_tokens: float | None = None
    gigabytes: float | None = None
    prompt_s: float = 0.0  # how long the prompts took, by its own clock
    generation_s: float | None = None

    @property
    def amounts(self) -> tuple[float, float | None, float | None, float | None]:
        """As a `Work` has them."""
        return self.tokens, self.ops, self.prompt_tokens, self.gigabytes


class NoCountsError(Exception):
    """The server gives no counts. The message is a sentence that names it, with the reason and the remedy."""


class Server(Protocol):
    """One server. Unless it started while jettop watched, its first reading only notes its totals."""

    @property
    def workload(self) -> Workload: ...

    @property
    def note(self) -> str:
        """Why its work has no FLOPS on the ladder, with the remedy."""

    def read(self, *, final: bool) -> Progress | None:
        """None if it is better not asked now, which a `final` reading cannot wait for.

        Raises NoCountsError or OSError. What was done meanwhile is then part of the next progress.
        """


def decoded(reply: bytes, kind: type[Reply]) -> Reply:
    """Only the fields that `kind` names are kept, and so never a prompt."""
    try:
        return msgspec.json.decode(reply, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise OSError(MALFORMED) from None


def totals_reader(prefix: str, *names: str) -> Callable[[bytes], dict[str, float]]:
    """Picks a few series out of Prometheus' text, each added up over its labels.

    prometheus_client's parser decodes every line, which for vLLM's thousand costs more than all else we do.
    """
    series = re.compile(rf"\n{prefix}({'|'.join(names)})(?:\{{.*\}})? +(\S{{1,40}})".encode())

    def totals(reply: bytes) -> dict[str, float]:
        found: dict[str, float] = {}
        for name, figure in series.findall(b"\n" + reply):
            try:
                value = float(figure)
            except ValueError:
                raise OSError(MALFORMED) from None
            if not 0 <= value <= _LARGEST_TOTAL:
                raise OSError(MALFORMED)
            found[name.decode()] = found.get(name.decode(), 0.0) + value
        return found

    return totals
