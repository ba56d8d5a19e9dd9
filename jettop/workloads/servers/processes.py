"""Recognises servers among a machine's processes, and finds where each listens without connecting to it."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from ipaddress import ip_address
from typing import NamedTuple

from jettop.workloads.servers.machine import Machine

LLAMA_SERVER, OLLAMA, VLLM = "llama-server", "Ollama", "vLLM"
OLLAMA_RUNNER = "Ollama's runner"  # holds a loaded model, where no llama-server does

_DEFAULT_PORTS = {LLAMA_SERVER: 8080, OLLAMA: 11434, VLLM: 8000}
_VLLM_MODULES = ("vllm.entrypoints.openai.api_server", "vllm.entrypoints.launchers.api_server.entry")
# Nothing else is kept of a command line, which may hold a key.
_OPTIONS = {
    "--port": "port",
    "--api-prefix": "prefix",
    "--sleep-idle-seconds": "sleep",
    "--ssl-cert-file": "tls", "--ssl-certfile": "tls",
    "-ctk": "cache_k", "--cache-type-k": "cache_k",
    "-ctv": "cache_v", "--cache-type-v": "cache_v",
    "-ngl": "gpu_layers", "--gpu-layers": "gpu_layers", "--n-gpu-layers": "gpu_layers",
    "-dev": "device", "--device": "device",
    "-ncmoe": "cpu_experts", "--n-cpu-moe": "cpu_experts",
    "-ot": "cpu_others", "--override-tensor": "cpu_others",
}  # fmt: skip
_SWITCHES = {
    "-cmoe": "cpu_experts", "--cpu-moe": "cpu_experts",
    "-nkvo": "cpu_others", "--no-kv-offload": "cpu_others",
}  # fmt: skip
_LISTENING = re.compile(
    rb"^ *\d+: ((?:[0-9A-F]{8}){1,4}):([0-9A-F]{4}) \S+ 0A \S+ \S+ \S+ +(\d+) +\d+ +(\d+)", re.MULTILINE
)
_MOST_BYTES = 2**17  # of a file in /proc; listening sockets come first in their tables
_GPU_DEVICES = ("nvmap", "nvgpu", "nvidia")


@dataclass(frozen=True)
class Process:
    """A server's process."""

    pid: int
    program: str
    options: Mapping[str, str]
    url: str | None = None
    obstacle: str = ""  # why it has no URL; empty while it does not listen yet
    shuns_gpu: bool = False  # the machine has a GPU, and the process has not opened it
    parent: int | None = None
    ollama: "Process | None" = None  # the `ollama serve` that started it

    @property
    def is_ollamas(self) -> bool:
        return self.program in (OLLAMA, OLLAMA_RUNNER) or self.ollama is not None


class _Socket(NamedTuple):
    host: str
    port: int
    uid: int
    link: str  # as a descriptor that holds it shows


class Finder:
    """Looks for servers again and again, at little cost for the processes that it knows."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._known: dict[tuple[int, str], Process | None] = {}  # by id and name, which an exec changes

    def find(self) -> list[Process]:
        known = self._known
        self._known = {key: known.get(key) for key in sorted(self._machine.candidates())}
        # Ollama's port may stay unknown for good, and matters only once it has a new child.
        sought = _DEFAULT_PORTS if self._known.keys() - known.keys() else (LLAMA_SERVER, VLLM)
        for key, process in list(self._known.items()):
            try:
                process = process if key in known else self._recognise(key[0])
                if process and process.program in sought and not (process.url or process.obstacle):
                    process = self._locate(process)
                elif process and process.url and process.program != OLLAMA:
                    process = process if self._machine.is_running(process.pid) else None
                self._known[key] = process
            except OSError:  # it has ended, or the board was out of reach
                del self._known[key]
        found = [process for process in self._known.values() if process]
        ollamas = {process.pid: process for process in found if process.program == OLLAMA}
        return [
            replace(each, ollama=ollamas[each.parent]) if each.parent in ollamas else each for each in found
        ]

    def _read(self, path: str) -> bytes:
        return self._machine.read(path, 0, _MOST_BYTES)

    def _recognise(self, pid: int) -> Process | None:
        words = os.fsdecode(self._read(f"/proc/{pid}/cmdline")).split("\0")
        if not (program := _program(words)):
            return None
        parent = re.search(rb"^PPid:\s+(\d+)", self._read(f"/proc/{pid}/status"), re.M)
        return Process(pid, program, dict(_options(words)), parent=int(parent[1]) if parent else None)

    def _locate(self, process: Process) -> Process:
        """A socket is the process's if it holds it. Where only root sees that, its port and user tell."""
        folder, stated = f"/proc/{process.pid}", process.options.get("port", "")
        port = int(stated) if stated.isdecimal() else _DEFAULT_PORTS[process.program]
        sockets, is_certain = list(self._listening(folder)), True
        try:
            held = set(self._machine.entries(f"{folder}/fd").values())
            sockets = [socket for socket in sockets if socket.link in held]
        except PermissionError:
            held, user = set(), re.search(rb"^Uid:\s+\d+\s+(\d+)", self._read(f"{folder}/status"), re.M)
            sockets = [socket for socket in sockets if user and socket.uid == int(user[1])]
            # llama-server may have its port from its environment, and root's 8080 may be any service's.
            is_certain = (
                bool(stated) or process.program != LLAMA_SERVER or all(socket.uid for socket in sockets)
            )
        if not (held and process.program != VLLM and len(sockets) == 1):
            sockets = [socket for socket in sockets if socket.port == port]
        if not sockets:
            return process
        process = replace(process, shuns_gpu=bool(held) and self._shuns_gpu(held))
        if sockets[0] not in self._listening("/proc"):
            return replace(process, obstacle="runs in a container")
        if not is_certain or "tls" in process.options:
            return replace(process, obstacle="serves HTTPS" if is_certain else "runs as root")
        prefix = process.options.get("prefix", "").strip("/")
        return replace(process, url=f"http://{sockets[0].host}:{sockets[0].port}/{prefix}".rstrip("/"))

    def _listening(self, folder: str) -> Iterator[_Socket]:
        for table in ("tcp", "tcp6"):
            with suppress(FileNotFoundError):  # a kernel without IPv6
                for address, port, uid, inode in _LISTENING.findall(self._read(f"{folder}/net/{table}")):
                    yield _Socket(_host(address), int(port, 16), int(uid), f"socket:[{int(inode)}]")

    def _shuns_gpu(self, held: set[str]) -> bool:
        has_gpu = any(name.startswith(_GPU_DEVICES) for name in self._machine.entries("/dev"))
        return has_gpu and not any(link.removeprefix("/dev/").startswith(_GPU_DEVICES) for link in held)


def _program(words: Sequence[str]) -> str | None:
    name, *arguments = words
    if os.path.basename(name).startswith("python"):
        name, *arguments = [word for word in arguments if not word.startswith("-")] or [""]
    name, command = os.path.basename(name), arguments[0] if arguments else ""
    if name == LLAMA_SERVER:
        return LLAMA_SERVER
    if name in _VLLM_MODULES or (name in ("vllm", "vllm.entrypoints.cli.main") and command == "serve"):
        return VLLM
    if name == "ollama" and command in ("serve", "start"):
        return OLLAMA
    is_runner = (name, command) == ("ollama", "runner") or name == "ollama_llama_server"
    return OLLAMA_RUNNER if is_runner and "--model" in words else None  # without one, it looks for GPUs


def _options(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    for word, following in zip(words, [*words[1:], ""], strict=True):
        flag, has_value, value = word.partition("=")
        if (flag := flag.replace("_", "-")) in _OPTIONS:
            yield _OPTIONS[flag], value if has_value else following
        elif flag in _SWITCHES:
            yield _SWITCHES[flag], "all"


def _host(digits: bytes) -> str:
    """The kernel prints an address as little-endian words."""
    packed = bytes.fromhex(digits.decode())
    address = ip_address(b"".join(packed[at : at + 4][::-1] for at in range(0, len(packed), 4)))
    if address.version == 4:
        return "127.0.0.1" if address.is_unspecified else str(address)
    return "[::1]" if address.is_unspecified else f"[{address}]"
