"""Reads Ollama, which has no counters, through the llama-server that 0.30 and later start for a model."""

import os
from contextlib import suppress
from typing import NamedTuple

import msgspec

from jettop.model.errors import JettopError
from jettop.model.work import Workload
from jettop.workloads.gguf.costs import Model
from jettop.workloads.gguf.header import MAX_TENSORS, Header, Tensor
from jettop.workloads.servers.llama_server import LlamaServer, Props
from jettop.workloads.servers.machine import Machine
from jettop.workloads.servers.processes import OLLAMA, OLLAMA_RUNNER, Process
from jettop.workloads.servers.server import MALFORMED, NoCountsError, Progress, decoded
from jettop.workloads.servers.slots import Slot

_MOST_MODELS = 16
_MOST_DIMENSIONS = 5
_NEEDS_THE_FILE = "its file cannot be read; join the group ollama, or use sudo"


class _Details(msgspec.Struct):
    quantization_level: str = ""


class _Loaded(msgspec.Struct):
    """An entry of /api/ps."""

    name: str
    size: int = 0
    size_vram: int = 0
    details: _Details = msgspec.field(default_factory=_Details)


class _Running(msgspec.Struct):
    models: list[_Loaded] | None


class _Tensor(msgspec.Struct):
    name: str
    type: str
    shape: list[int]


class _Shown(msgspec.Struct):
    """The reply to /api/show, without its template and system prompt. Its arrays are left empty."""

    model_info: dict[str, object] = {}
    tensors: list[_Tensor] = []


class Description(NamedTuple):
    loaded: _Loaded
    header: Header


def describe(machine: Machine, url: str, blob: str) -> Description | None:
    """The loaded model whose weights are in that file. Neither request loads a model, or keeps one loaded."""
    for loaded in _loaded(machine, url)[:_MOST_MODELS]:
        with suppress(OSError):  # a model can be removed while it is loaded
            reply = machine.request(f"{url}/api/show", msgspec.json.encode({"model": loaded.name}))
            if os.path.basename(blob).encode() in reply:  # its Modelfile names the file
                return Description(loaded, _header(decoded(reply, _Shown)))
    return None


def _loaded(machine: Machine, url: str) -> list[_Loaded]:
    return decoded(machine.request(f"{url}/api/ps"), _Running).models or []


def _header(shown: _Shown) -> Header:
    if len(shown.tensors) > MAX_TENSORS or any(len(each.shape) > _MOST_DIMENSIONS for each in shown.tensors):
        raise OSError(MALFORMED)
    return Header(
        {key: value for key, value in shown.model_info.items() if not key.startswith("tokenizer.")},
        [Tensor(each.name, tuple(each.shape), each.type) for each in shown.tensors],
    )


def _is_whole(header: Header) -> bool:
    """Settings that differ by layer come only with the whole vocabulary, which is too large to ask for."""
    by_layer = (value for key, value in header.metadata.items() if ".attention." in key)
    return bool(header.tensors) and not any(value in (None, []) for value in by_layer)


class Child(LlamaServer):
    """A llama-server that Ollama started. Its user cannot pass it flags, but it has Ollama's environment."""

    _NAME = OLLAMA
    _NO_METRICS = "Ollama was started without LLAMA_ARG_ENDPOINT_METRICS=1, so short requests can be missed"
    _ON_THE_CPU = "Ollama runs its model on the CPU, and is read only while the GPU is busy; its log says why"
    _SPLIT = "part of it runs on the CPU; use a smaller model or context"
    _SPECULATIVE = "it decodes speculatively; set its draft_num_predict to 0"

    _description: Description | None = None

    def _describe(self, props: Props, slots: list[Slot]) -> None:
        """Not before a first request, since until then Ollama may not know where the model has fitted."""
        if slots and all(slot.id_task < 0 for slot in slots):
            return
        if url := self._process and self._process.ollama and self._process.ollama.url:
            with suppress(OSError):
                self._description = describe(self._machine, url, props.model_path)
        super()._describe(props, slots)
        self._description = None  # its tensors take much memory

    def _model_at(self, path: str) -> Model:
        """A blob is named by its hash, so it is the right file, even where llama-server loads only a part."""
        try:
            header = self._header(path)
        except JettopError:
            if not (self._description and _is_whole(header := self._description.header)):
                raise JettopError(_NEEDS_THE_FILE) from None
        return self._model_of(header)

    def _name_of(self, model: Model | None, path: str) -> str:
        if self._description is None:
            return model.name if model else OLLAMA
        loaded = self._description.loaded
        name = os.path.basename(loaded.name).removesuffix(":latest")
        quantisation = loaded.details.quantization_level.removesuffix("unknown")
        return (name if quantisation.lower() in name.lower() else f"{name} {quantisation}") or OLLAMA

    def _placement(self, model: Model | None) -> tuple[bool, bool]:
        """As `ollama ps` shows it. Ollama passes no -ngl, and lets llama-server fit what it can."""
        on_cpu, is_split = super()._placement(model)
        if self._description and (loaded := self._description.loaded).size:
            return on_cpu or not loaded.size_vram, is_split or loaded.size_vram < loaded.size
        return on_cpu, is_split


def open_child(machine: Machine, process: Process, is_new: bool) -> Child:
    if process.program == OLLAMA_RUNNER:
        raise NoCountsError(
            "Ollama's own runner counts no tokens; use Ollama 0.30 or later, with a GGUF model"
        )
    if process.url is None:
        raise NoCountsError(f"Ollama {process.obstacle}, so it is not read; run it on the host's network")
    return Child(machine, process.url, process, is_new)


class OutOfReach:
    """An Ollama that is known only by its address, where there is nothing to count."""

    workload, note = Workload(OLLAMA, unit="tokens"), ""

    def __init__(self, machine: Machine, url: str) -> None:
        self._machine, self._url = machine, url

    def read(self, *, final: bool) -> Progress:
        if _loaded(self._machine, self._url):
            raise NoCountsError(
                "Ollama's address gives no counts; run Ollama 0.30 or later on the board's own network, "
                "and jettop beside it without --server"
            )
        return Progress(working=False)
