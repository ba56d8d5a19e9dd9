"""The pages that are a grid of panels. The stylesheet places them, and hides those without room."""

from textual.widget import Widget

from jettop.ui.panels import cpu, engines, gauge, gpu, heat, memory, power
from jettop.ui.session_screen import Painter, Panel


def _panels(**painters: Painter) -> list[Widget]:
    return [Panel(paint, id=name) for name, paint in painters.items()]


def overview() -> list[Widget]:
    return _panels(
        gauge=gauge.gauge,
        achieved=gauge.history,
        gpu=gpu.overview,
        memory=memory.overview,
        cpu=cpu.overview,
        power=power.overview,
        heat=heat.overview,
        engines=engines.table,
        users=gpu.users,
    )


def gpu_page() -> list[Widget]:
    return _panels(
        load=gpu.load, clock=gpu.clock, achieved=gauge.history, state=gpu.state, engines=engines.table
    )


def cpu_page() -> list[Widget]:
    return _panels(total=cpu.total, cores=cpu.by_core)


def memory_page() -> list[Widget]:
    return _panels(
        emc=memory.emc,
        ram=memory.ram,
        clock=memory.clock,
        held=memory.of_gpu,
        kinds=memory.kinds,
        swap=memory.swap,
    )


def power_page() -> list[Widget]:
    return _panels(
        total=power.history, hottest=heat.history, rails=power.table, zones=heat.zones, cooling=heat.cooling
    )
