"""Tells which kind of server a process or an address is, and opens it."""

from jettop.workloads.servers import ollama, vllm
from jettop.workloads.servers.llama_server import LlamaServer, Props
from jettop.workloads.servers.machine import Machine, StatusError
from jettop.workloads.servers.processes import VLLM, Process
from jettop.workloads.servers.server import NoCountsError, Server, decoded


def open_process(machine: Machine, process: Process, is_new: bool) -> Server:
    if process.is_ollamas:
        return ollama.open_child(machine, process, is_new)
    if process.url is None:
        raise NoCountsError(f"{process.program} {process.obstacle}, so it is not read; give --server its URL")
    if process.program == VLLM:
        return vllm.Vllm(machine, process.url, is_new)
    return LlamaServer(machine, process.url, process, is_new)


def open_url(machine: Machine, url: str, process: Process | None, is_new: bool) -> Server:
    """/props comes before /metrics, which would wake a llama-server that sleeps."""
    if process and process.program == VLLM and process.url:
        return vllm.Vllm(machine, url, is_new)
    if reply := _page(machine, f"{url}/props"):
        props = decoded(reply, Props)
        if props.total_slots or props.role:
            return LlamaServer(machine, url, process, is_new)
    metrics = _page(machine, f"{url}/metrics")
    if metrics and vllm.PREFIX.encode() in metrics:
        return vllm.Vllm(machine, url, is_new)
    if _page(machine, f"{url}/api/ps"):
        return ollama.OutOfReach(machine, url)
    if metrics is not None:
        raise NoCountsError(f"{url} counts no tokens; if it is vLLM, start it without --disable-log-stats")
    raise NoCountsError(f"{url} is not llama-server, Ollama or vLLM; give --server the address of one")


def _page(machine: Machine, url: str) -> bytes | None:
    try:
        return machine.request(url)
    except StatusError as error:
        if error.status != 404:
            raise
        return None
