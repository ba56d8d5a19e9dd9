"""A board as a source of samples: its readers turn each frame of files into readings."""

import os
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from jettop.model import facts as fact
from jettop.model.errors import JettopError, NoBoardError
from jettop.model.sample import Draft, Sample
from jettop.sources.board.files import STUCK, Files, Frame, Plan, Texts, to_number
from jettop.sources.board.memory_users import MemoryUsers
from jettop.sources.board.readers import all_readers
from jettop.sources.board.readers.gpu import THOR_CLOCK, Gpu, clock_folder
from jettop.sources.board.readers.identity import in_device_tree
from jettop.sources.board.readers.reader import Fetch, Reader
from jettop.sources.source import Kind, LiveClock, Source, Supplement

if TYPE_CHECKING:
    from jettop.sources.board.tegrastats import Child

_CHECKS_PER_DISCOVERY = 12  # about a minute: for a change that no check would show

ChooseReaders = Callable[[Fetch], list[Reader]]

_IN_DEBUGFS = ("emc.load_pct", "emc.clock_mhz", "gpu.memory_mib")

# Read only on demand, and never part of a sample.
CUDA_FILES = ("/usr/local/cuda/version.json", "/usr/local/cuda/version.txt")
_CUDA_VERSION = re.compile(r'(?:"cuda"\s*:\s*\{[^{}]{0,200}"version"\s*:\s*"|CUDA Version )(\d+(?:\.\d+)+)')
# A library's file name has its version, and is there even where its headers are not installed.
LIBRARIES = {
    "CUDA": "/usr/local/cuda/lib*/libcudart.so.*.*",
    "cuDNN": "/usr/lib/*-linux-gnu*/libcudnn.so.*.*",
    "TensorRT": "/usr/lib/*-linux-gnu*/libnvinfer.so.*.*",
}
CONTAINER_MARKS = ("/.dockerenv", "/run/.containerenv")


class Decoder:
    """A board's readers, and the plan of what to read for them."""

    def __init__(self, files: Files, readers: ChooseReaders = all_readers) -> None:
        self._files = files
        self._readers = readers(self._fetch_for_reader)
        self._fetched_apart: set[str] = set()
        self.plan = Plan(())
        self._present: set[str] | None = None  # the paths in the first frame after discovery
        self._discover()

    @property
    def finds_tegra(self) -> bool:
        model = self._facts.get(fact.MODEL, "").lower()
        named = fact.SOC in self._facts or fact.L4T in self._facts or "jetson" in model
        return named or self.plan.load is not None or clock_folder(self.discovered) == THOR_CLOCK

    def decode(self, frame: Frame) -> Draft:
        draft = Draft({}, dict(self._facts))
        for name, (path, divisor) in self._numbers.items():
            if (value := to_number(frame.texts.get(path))) is not None:
                draft.readings[name] = value / divisor
        for reader in self._readers:
            try:
                reader.read(frame, draft)
            except JettopError:  # the link was lost in a fetch, which the reader will repeat
                continue
        if self._present is None:
            self._present = set(frame.texts)
        if frame.checked is not None and self._has_changed(frame, frame.checked):
            with suppress(JettopError):
                self._discover()
        return draft

    def read_everything(self) -> Texts:
        """All the files that the readers have used: those of discovery, and the others read afresh."""
        paths = [*filter(None, [self.plan.load]), *self.plan.paths, *self._fetched_apart]
        return Texts(self.discovered | self._files.fetch(paths))

    def _fetch_for_reader(self, paths: Iterable[str]) -> Texts:
        texts = self._files.fetch(paths)
        self._fetched_apart.update(texts)
        return texts

    def _discover(self) -> None:
        readers = self._readers
        patterns = [pattern for reader in readers for pattern in (*reader.DISCOVER, *reader.CHECKS)]
        discovered = self._files.fetch(patterns)
        for reader in readers:
            reader.reset()
            reader.configure(discovered)
        self.discovered, self._checks_left = discovered, _CHECKS_PER_DISCOVERY
        self._numbers = {name: how for reader in readers for name, how in reader.numbers.items()}
        self._facts = {name: text for reader in readers for name, text in reader.facts.items()}
        if (plan := self._make_plan()) != self.plan:
            self.plan = plan
        self._present = None
        self._expected = {path: discovered[path] for path in discovered.matching(*plan.checks)}

    def _make_plan(self) -> Plan:
        paths = [path for path, _ in self._numbers.values()]
        paths += [path for reader in self._readers for path in reader.paths]
        checks = [pattern for reader in self._readers for pattern in reader.checks]
        gpu = next((reader for reader in self._readers if isinstance(reader, Gpu)), None)
        load, power = (gpu.load, gpu.gated_by) if gpu else (None, None)
        return Plan(tuple(dict.fromkeys(paths)), tuple(dict.fromkeys(checks)), load, power)

    def _has_changed(self, frame: Frame, checked: Texts) -> bool:
        self._checks_left -= 1
        return (
            checked != self._expected
            or frame.texts.keys() != self._present
            or bool(self.plan.load and not frame.loads)
            or STUCK in self.discovered.values()
            or self._checks_left <= 0
        )


class BoardSource(Source[Sample]):
    """A live board as a source of samples. It owns `files` and `supplements`, and closes them."""

    start_tegrastats: "Callable[[list[str]], Child] | None" = None  # where the board has it

    def __init__(
        self,
        kind: Kind,
        name: str,
        interval_s: float,
        files: Files,
        supplements: Sequence[Supplement] = (),
        readers: ChooseReaders = all_readers,
    ) -> None:
        super().__init__(kind, name, interval_s)
        self.files = files
        self.supplements = supplements
        self._is_root = kind == "board" and os.geteuid() == 0
        try:
            self.decoder = Decoder(files, readers)
            if not self.decoder.finds_tegra:
                raise NoBoardError(_no_board(kind, name))
        except BaseException:
            self.stop()
            raise

    @property
    def origin(self) -> str:
        """Where its samples come from, in words; nothing for this machine."""
        wordings = {"root": "the files under {}", "capture": "the capture {}", "remote": "{}, through ssh"}
        return wordings.get(self.kind, "").format(self.name)

    @property
    def awaiting(self) -> bool:
        """Whether a supplement, such as tegrastats, has yet to give its first answer."""
        return any(getattr(supplement, "awaiting", False) for supplement in self.supplements)

    def produce(self) -> Generator[Sample, None, None]:
        try:
            yield from map(LiveClock(self.interval_s).stamp, self.drafts())
        finally:
            self.stop()

    def drafts(self) -> Iterator[Draft]:
        """One for each frame, until the files are closed."""
        users = MemoryUsers()
        while frame := self.files.next_frame(self.decoder.plan):
            draft = self.decoder.decode(frame)
            for supplement in self.supplements:
                supplement.add_to(draft)
            if self.is_recorded:
                users.add_to(draft, self.files)
            _drop_needless_reasons(draft)
            if self._is_root:
                _blame_debugfs(draft)
            yield draft

    def stop(self) -> None:
        super().stop()
        self.files.close()
        for supplement in self.supplements:
            supplement.close()

    def inventory(self) -> dict[str, str]:
        """The versions of those of CUDA, cuDNN and TensorRT that are installed. Safe from any thread."""
        paths = self.files.find(LIBRARIES.values())
        found = {}
        for name, pattern in LIBRARIES.items():
            stem = re.escape(pattern.rpartition("/")[2].removesuffix("*.*"))
            versions = re.findall(rf"/{stem}(\d{{1,9}}(?:\.\d{{1,9}})+)$", "\n".join(paths), re.M)
            if versions:
                found[name] = max(versions, key=lambda version: [int(part) for part in version.split(".")])
        if toolkit := _CUDA_VERSION.search(self.files.fetch(CUDA_FILES).text(*CUDA_FILES)):
            found["CUDA"] = toolkit[1]
        return {name: found[name] for name in LIBRARIES if name in found}

    def serial_number(self) -> str | None:
        """Read only when asked for, and never part of a sample. Safe from any thread."""
        paths = in_device_tree("serial-number")
        return self.files.fetch(paths).text(*paths) or None


def _drop_needless_reasons(draft: Draft) -> None:
    """A reader says why its files lack a reading, but other files or a supplement may have given it."""
    for name in _IN_DEBUGFS:
        if name in draft.readings:
            draft.facts.pop(fact.why_missing(name), None)
    for group, ending in (("rail", "_w"), ("engine", ".load_pct")):
        reason = fact.why_missing(group)
        if reason in draft.facts and any(n.startswith(group) and n.endswith(ending) for n in draft.readings):
            del draft.facts[reason]


def _blame_debugfs(draft: Draft) -> None:
    for name in map(fact.why_missing, (*_IN_DEBUGFS, "gpu_processes", "engine")):
        if name in draft.facts:
            draft.facts[name] = fact.NEEDS_DEBUGFS


def _no_board(kind: Kind, name: str) -> str:
    remedies: dict[Kind, str] = {
        "board": "this machine is not a Jetson; run this on one, or try 'jettop ssh HOST' or 'jettop demo'",
        "root": f"no Jetson under {name}; --root takes the folder that holds a board's sys, proc and etc",
        "capture": f"{name} holds no files of a Jetson; make it on one, with 'jettop doctor --capture'",
    }
    return remedies.get(kind, f"{name} is not a Jetson: it has no Tegra device tree, GPU or L4T release")
