"""One small module for each subsystem. Each decodes text, and never touches a file itself."""

from jettop.sources.board.readers.boot import Boot
from jettop.sources.board.readers.cpu import Cpu
from jettop.sources.board.readers.engines import Engines
from jettop.sources.board.readers.fans import Fans
from jettop.sources.board.readers.gpu import ActiveSms, Gpu, GpuMemory
from jettop.sources.board.readers.identity import BoardIdentity
from jettop.sources.board.readers.memory import Emc, Memory
from jettop.sources.board.readers.power import Overcurrent, Rails
from jettop.sources.board.readers.power_mode import PowerMode
from jettop.sources.board.readers.reader import Fetch, Reader
from jettop.sources.board.readers.thermal import Drives, Thermal


def all_readers(fetch: Fetch) -> list[Reader]:
    """Each comes after those whose readings or facts it uses."""
    mode = PowerMode(fetch)
    gpu = Gpu(mode)
    others = Emc(), Cpu(), Memory(), Rails(), Overcurrent(), Fans(), Engines(), Drives(fetch), Boot()
    return [BoardIdentity(fetch), mode, Thermal(), gpu, ActiveSms(gpu, fetch), GpuMemory(), *others]


def power_readers(fetch: Fetch) -> list[Reader]:
    return [BoardIdentity(fetch), Rails()]
