"""Processes with their CPU, RAM and GPU memory. The scan runs only while this page is on show."""

import asyncio
from collections.abc import Callable
from itertools import chain, repeat
from signal import Signals

from textual.widget import Widget

from jettop.control.kill import signal_process
from jettop.model.errors import JettopError
from jettop.model.units import MEBIBYTES, format_value, printable
from jettop.sources.host import Host, Process
from jettop.sources.pool import in_background
from jettop.ui import keys
from jettop.ui.draw.line import Card, Line, fit, wrapped
from jettop.ui.panels import cpu, gpu, memory
from jettop.ui.session_screen import Panel, SessionWidget
from jettop.ui.widgets import Contents, Scroller

_SCAN_S = 5.0  # a scan of 1,000 processes takes about 40 ms
_FIRST_SCAN_S = 0.5  # CPU use is the difference between two scans

_ORDERS: dict[str, Callable[[Process], tuple[float | str, ...]]] = {
    "GPU": lambda process: (-(process.gpu_mib or 0), -(process.cpu_pct or 0), -(process.ram_mib or 0)),
    "CPU": lambda process: (-(process.cpu_pct or 0), -(process.ram_mib or 0)),
    "RAM": lambda process: (-(process.ram_mib or 0),),
    "PID": lambda process: (process.pid,),
    "Command": lambda process: (process.name.lower(),),
}
_SIGNALS = {
    Signals.SIGTERM: "ask it to end",
    Signals.SIGINT: "as Ctrl-C does",
    Signals.SIGKILL: "end it at once",
}


class ProcessList(Scroller, SessionWidget):
    """The table of a live board's processes, or else of the GPU's users."""

    BINDINGS = keys.bindings(keys.ORDER, keys.FILTER, keys.SIGNAL)
    selectable = True

    def __init__(self) -> None:
        super().__init__()
        self._scanned: list[Process] = []
        self._why_no_scan = "The full list needs a live board"
        self._shown: list[Process] = []
        self._order = "GPU"
        self._filter = ""
        self._selected_pid: int | None = None

    @property
    def _local(self) -> bool:
        return self.view.session.source.is_this_machine

    def on_mount(self) -> None:
        if host := self.view.session.source.host():
            self._why_no_scan = ""
            self.run_worker(self._keep_scanning(host))

    def contents(self, width: int) -> Contents:
        self._shown = shown = self._listed()
        # The highlight stays with its process when the order changes under it.
        self.selected = next(
            (at for at, row in enumerate(shown) if row.pid == self._selected_pid), self.selected
        )
        card = Card("Processes", "cpu", [self._headings()] if shown else [], subtitle=self._subtitle())
        card.note = keys.hints(keys.ORDER, keys.FILTER, *([keys.SIGNAL] if self._local else []))
        if self._why_no_scan:
            card.body = [*wrapped(self._why_only_gpu_users(), "dim", width), *card.body]
        elif self.view.needs_root("gpu_processes"):
            card.corner = [(f"GPU memory {self.view.why_missing('gpu_processes')}", "dim")]
        return card, len(shown), lambda index: _row(shown[index])

    def select(self, index: int) -> None:
        self.selected = index
        self._selected_pid = self._shown[index].pid if self._shown else None

    def chosen(self, index: int) -> None:
        from jettop.ui.dialogs import Picker

        if not self._local:
            self.dashboard.say("Signals are off: the board on screen is not this machine")
            return
        process = self._shown[index]

        def send(signal: Signals | None) -> None:
            try:
                self.dashboard.say(signal_process(process.pid, process.started, signal) if signal else "")
            except JettopError as error:
                self.dashboard.say(str(error))

        options: list[tuple[Line, Signals | None]] = [([("Send nothing", "text")], None)]
        options += [
            ([(f"{signal.name:<8} ", "value"), (use, "text")], signal) for signal, use in _SIGNALS.items()
        ]
        question = f"Send a signal to {process.name} ({process.pid}), of user {process.user}?"
        picker = Picker("Signal", options, text=question)
        self.app.push_screen(picker, send)

    def action_order(self) -> None:
        orders = list(_ORDERS)
        self._order = orders[(orders.index(self._order) + 1) % len(orders)]
        self.redraw()

    def action_filter(self) -> None:
        from jettop.ui.dialogs import Prompt

        def use(typed: str | None) -> None:
            self._filter = self._filter if typed is None else typed
            self.redraw()

        question = "Part of a command, user or PID. Leave it empty to show all."
        self.app.push_screen(Prompt("Filter", question, self._filter), use)

    async def _keep_scanning(self, host: Host) -> None:
        for wait_s in chain([_FIRST_SCAN_S], repeat(_SCAN_S)):
            try:
                self._scanned, self._why_no_scan = await in_background(host.processes), ""
            except OSError as error:
                self._scanned, self._why_no_scan = [], f"The full list is missing: {error.strerror or error}"
            self.redraw()
            await asyncio.sleep(wait_s)

    def _listed(self) -> list[Process]:
        latest = self.view.session.latest
        users = {user.pid: user for user in latest.gpu_processes} if latest is not None else {}
        listed = [
            p._replace(gpu_mib=users.pop(p.pid).memory_mib) if p.pid in users else p for p in self._scanned
        ]
        if not self._local:
            listed += [Process(user.pid, user.name, gpu_mib=user.memory_mib) for user in users.values()]
        if wanted := self._filter.lower():
            listed = [p for p in listed if wanted in f"{p.pid} {p.user} {p.name} {p.command}".lower()]
        return sorted(listed, key=_ORDERS[self._order])

    def _headings(self) -> Line:
        def heading(name: str, width: int) -> tuple[str, str]:
            ordered = name == self._order
            return f"{'▼' * ordered}{name}".rjust(width), "value" if ordered else "dim"

        numbers = [heading("CPU", 6), heading("RAM", 10), heading("GPU", 10)]
        return [heading("PID", 7), (" User     ", "dim"), *numbers, ("  ", "dim"), heading("Command", 0)]

    def _subtitle(self) -> Line:
        return [(f"{len(self._shown)}" + (f" with '{self._filter}'" if self._filter else ""), "text")]

    def _why_only_gpu_users(self) -> str:
        found = "Only the GPU's users show"
        if not (self._shown or self._filter):
            found = f"GPU users: {gpu.why_no_users(self.view)}"
        return f"{found}. {self._why_no_scan}."


def _row(process: Process) -> Line:
    def memory(mib: float | None) -> str:
        return f"{'–' if mib is None else format_value(mib, MEBIBYTES):>10}"

    return [
        (f"{process.pid:>7} ", "dim"),
        *fit([(printable(process.user), "dim")], 9),
        (f"{'–':>6}" if process.cpu_pct is None else f"{process.cpu_pct:5.0f}%", "text"),
        (memory(process.ram_mib), "text"),
        (memory(process.gpu_mib), "text" if process.gpu_mib is None else "gpu"),
        (f"  {printable(process.command or process.name)}", "text"),
    ]


def processes_page() -> list[Widget]:
    return [Panel(cpu.total, id="total"), Panel(gpu.load, id="load"), Panel(memory.ram), ProcessList()]
