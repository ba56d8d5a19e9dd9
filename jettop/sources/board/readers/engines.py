"""The engines beside the GPU: DLA, PVA, the codecs, VIC, OFA, SE and APE."""

import re
from collections.abc import Iterable

from jettop.model.metrics import engine_part
from jettop.model.sample import Draft
from jettop.sources.board.files import Frame, Texts
from jettop.sources.board.readers.memory import has_debugfs
from jettop.sources.board.readers.reader import DEBUGFS, DEVFREQ, Reader, folder_of

_DEVICES = ("*.nv[dej]*", "*.vic", "*.ofa", "*.pva*", "*.msenc")
_STATES = tuple(f"/sys/bus/platform/devices/{name}/power/runtime_status" for name in _DEVICES)
_RATES = tuple(f"{DEVFREQ}/{name}/cur_freq" for name in _DEVICES)
_DLA_AND_PVA_CLOCKS = ("dla[01]", "dla[01]_core", "pva[01]_vps", "pva[01]_vps0")
_CLOCK_NAMES = (*_DLA_AND_PVA_CLOCKS, "nv[dej]*", "msenc", "vic*", "ofa", "se", "ape")
_DEBUG_COUNTS = tuple(f"{DEBUGFS}/clk/{name}/clk_enable_count" for name in _CLOCK_NAMES)
_USAGES = f"{DEBUGFS}/*host1x*/actmon/*/module*/usage"  # per mille
_DLA_USAGES = f"{DEBUGFS}/*nvdla*/firmware/utilization_rate"  # percent

_ENGINE = re.compile(
    r"/(?:[0-9a-f]+\.)?((?:nv)?dla\d|pva\d|nvenc\d?|nvdec\d?|nvjpg\d?|msenc|vic|ofa|se|ape)(?:03|_core|_vps0?)?/"
)
_OFF = frozenset({"suspended", "0"})


class Engines(Reader):
    """The reader of each engine's power state, clock and load."""

    DISCOVER = (*_STATES, *_RATES, *_DEBUG_COUNTS, _USAGES, _DLA_USAGES)
    CHECKS = (f"{DEVFREQ}/*/governor",)

    def configure(self, discovered: Texts) -> None:
        counts = _by_engine(discovered.readable(*_DEBUG_COUNTS))
        states = [path for path, state in discovered.readable(*_STATES).items() if state != "unsupported"]
        switches = counts | _by_engine(states)
        rates = {engine: f"{folder_of(path)}/clk_rate" for engine, path in counts.items()}
        for engine, path in (rates | _by_engine(discovered.readable(*_RATES))).items():
            if engine in switches:  # a rate is set whether or not the engine runs
                self.numbers[f"engine.{engine}.clock_mhz"] = path, 1e6
        for pattern, divisor in ((_USAGES, 10), (_DLA_USAGES, 1)):
            for engine, path in _by_engine(discovered.readable(pattern)).items():
                self.numbers[f"engine.{engine}.load_pct"] = path, divisor
        self.paths = list(switches.values())
        self._metrics = [
            (path, *(f"engine.{engine}.{kind}" for kind in ("on", "clock_mhz", "load_pct")))
            for engine, path in switches.items()
        ]
        if not has_debugfs(discovered):
            self.needs_root("engine")

    def read(self, frame: Frame, draft: Draft) -> None:
        readings = draft.readings
        for path, on, clock, load in self._metrics:
            state = frame.texts.text(path)
            if state:
                readings[on] = float(state not in _OFF)
            if not state or state in _OFF:
                readings.pop(clock, None)
                readings.pop(load, None)


def _by_engine(paths: Iterable[str]) -> dict[str, str]:
    """Orin has two devices named nvjpg: the one at the higher address is nvjpg1, as in tegrastats."""
    found: dict[str, str] = {}
    folders: set[str] = set()
    for path in sorted(paths):
        if (named := _ENGINE.search(path)) and named[0] not in folders:
            folders.add(named[0])
            engine = engine_part(named[1])
            is_twin = engine in found and "." in named[0] and not engine[-1].isdigit()
            found.setdefault(f"{engine}1" if is_twin else engine, path)
    return found
