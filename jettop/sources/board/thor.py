"""The GPU load and processes of Thor, whose driver has no load file: from NVML, by rules that ssh shares."""

import os
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from jettop.model import facts as fact
from jettop.model.sample import Draft, GpuProcess, silence_limit_s
from jettop.sources.pool import DaemonPool, TimedFuture

_REST_S = 2.0  # the driver gates the GPU after 1.2 s without work or questions
_PATIENCE_S = 0.1


class GpuStatus(NamedTuple):
    """What the driver said, and when. Whatever it does not support is None."""

    at: float
    load_pct: float | None = None
    processes: list[GpuProcess] | None = None


class ThorGpu(ABC):
    """The supplement that decides when to ask Thor's driver. Subclasses ask NVML or nvidia-smi."""

    IDLE_AFTER_S = 2.0
    RETRY_S = 10.0

    def __init__(self, shortest_period_s: float = 0.0) -> None:
        self._period_s = self._shortest_period_s = shortest_period_s
        self._status = GpuStatus(-inf)
        self._has_load_file = False
        self._busy_at, self._retry_at = time.monotonic(), -inf

    def add_to(self, draft: Draft) -> None:
        now = time.monotonic()
        # For good, since on Orin the driver's answer may be a stub's zeros.
        self._has_load_file |= "gpu.load_pct" in draft.readings
        if self._has_load_file:
            self._pause()
            return
        if draft.readings.get("gpu.on") == 0:  # a question would wake it
            self._pause()
            self._status, self._busy_at = GpuStatus(now, 0.0, self._processes_while_gated()), now
        elif now >= self._retry_at:
            may_gate = draft.facts.get(fact.GPU_RAIL_GATING) == "allowed"
            self._update(resting=may_gate and self._status.at - self._busy_at > self.IDLE_AFTER_S)
        if now - self._status.at <= silence_limit_s(self._period_s):
            _add_status(draft, self._status)

    def close(self) -> None:
        self._retry_at = inf

    @abstractmethod
    def _poll(self, period_s: float) -> GpuStatus | None:
        """The latest status if there is one, asking the driver no more often than `period_s`."""

    @abstractmethod
    def _pause(self) -> None:
        """Stops asking the driver until the next poll."""

    @abstractmethod
    def _processes_while_gated(self) -> list[GpuProcess] | None:
        """The last list, for as long as it can be trusted without asking."""

    def _update(self, resting: bool) -> None:
        self._period_s = max(self._shortest_period_s, _REST_S if resting else 0.0)
        if status := self._poll(self._period_s):
            self._status = status
            if status.load_pct != 0:
                self._busy_at = status.at
            if status.load_pct is None and status.processes is None:
                self._pause()
                self._retry_at = max(self._retry_at, status.at + self.RETRY_S)


def _add_status(draft: Draft, status: GpuStatus) -> None:
    if status.load_pct is not None:
        draft.readings["gpu.load_pct"] = status.load_pct
    if status.processes is None or draft.gpu_processes:
        return
    draft.gpu_processes = list(status.processes)
    draft.facts.pop(fact.why_missing("gpu_processes"), None)
    sizes = [process.memory_mib for process in status.processes if process.memory_mib is not None]
    if len(sizes) == len(status.processes):
        draft.readings.setdefault("gpu.memory_mib", sum(sizes))


class Nvml(ThorGpu):
    """Thor's GPU through NVML. A call may hang, so it is made in a thread, and only one at a time."""

    def __init__(self) -> None:
        super().__init__()
        self._pool = DaemonPool("jettop nvml")
        self._gpu: object = None  # NVML's handle, once it has started
        self._asking: TimedFuture[GpuStatus] | None = None

    @property
    def awaiting(self) -> bool:
        return self._asking is not None

    def close(self) -> None:
        super().close()
        gpu, self._gpu = self._gpu, None
        if gpu is not None and self._asking is None:
            self._pool.submit(lambda: _call("nvmlShutdown")).wait(2 * _PATIENCE_S)
        self._pool.close()

    def _poll(self, period_s: float) -> GpuStatus | None:
        if self._asking is None and time.monotonic() >= self._status.at + period_s:
            self._asking = self._pool.submit(self._query)
            self._asking.wait(_PATIENCE_S)
        if self._asking is None or not self._asking.done():  # a later sample takes a late answer
            return None
        answered, self._asking = self._asking, None
        return answered.result()

    def _pause(self) -> None:
        """Nothing runs between polls."""

    def _processes_while_gated(self) -> list[GpuProcess] | None:
        held = self._status.processes
        return held if all(os.path.exists(f"/proc/{process.pid}") for process in held or ()) else None

    def _query(self) -> GpuStatus:
        gpu = self._gpu = _start_nvml() if self._gpu is None else self._gpu
        if gpu is None:
            return GpuStatus(time.monotonic())
        rates, processes = _call("nvmlDeviceGetUtilizationRates", gpu), _processes(gpu)
        load_pct = float(rates.gpu) if rates is not None and 0 <= rates.gpu <= 100 else None
        return GpuStatus(time.monotonic(), load_pct, processes)


def _start_nvml() -> object:
    """The GPU's handle, or None where there is no driver or no GPU."""
    import pynvml

    with suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        if (gpu := _call("nvmlDeviceGetHandleByIndex", 0)) is not None:
            return gpu
        pynvml.nvmlShutdown()
    return None


def _call(function: str, *arguments: object) -> Any:
    """None where the driver does not support it."""
    import pynvml

    with suppress(pynvml.NVMLError):
        return getattr(pynvml, function)(*arguments)


def _processes(gpu: object) -> list[GpuProcess] | None:
    computing = _call("nvmlDeviceGetComputeRunningProcesses", gpu)
    drawing = _call("nvmlDeviceGetGraphicsRunningProcesses", gpu)
    if computing is None and drawing is None:
        return None
    # A process that both computes and draws is in each list, with the same memory.
    entries = sorted([*(computing or ()), *(drawing or ())], key=lambda entry: entry.usedGpuMemory or 0)
    sizes = {entry.pid: entry.usedGpuMemory for entry in entries}
    return [_process(pid, sizes[pid]) for pid in sorted(sizes, key=lambda pid: -(sizes[pid] or 0))]


def _process(pid: int, size: int | None) -> GpuProcess:
    try:
        name = Path(f"/proc/{pid}/comm").read_text(errors="replace").strip()
    except OSError:  # it has just ended, or is outside our container
        name = "?"
    return GpuProcess(pid, name, None if size is None else size / 2**20)
