"""Tells which kind of server a process or an address is, and opens it."""

from jettop.workloads.servers.llama_server import LlamaServer, Props
from jettop.workloads.servers.machine import Machine, StatusError
from jettop.workloads.servers.processes import LLAMA_SERVER, Process
from jettop.workloads.servers.server import NoCountsError, Server, decoded


def open_process(machine: Machine, process: Process, is_new: bool) -> Server:
    if process.url is None:
        raise NoCountsError(f"{process.program} {process.obstacle}, so it is not read; give --server its URL")
    return LlamaServer(machine, process.url, process, is_new)


def open_url(machine: Machine, url: str, process: Process | None, is_new: bool) -> Server:
    """/props comes first, since /metrics would wake a llama-server that sleeps."""
    try:
        props = decoded(machine.request(f"{url}/props"), Props)
    except StatusError as error:
        if error.status != 404:
            raise
    else:
        if props.total_slots or props.role:
            return LlamaServer(
                machine, url, process if process and process.program == LLAMA_SERVER else None, is_new
            )
    raise NoCountsError(f"{url} is not llama-server, Ollama or vLLM; give --server the address of one")
