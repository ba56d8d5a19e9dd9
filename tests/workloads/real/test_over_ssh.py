"""A real llama-server, read through a real sshd."""

import shutil
import subprocess

import pytest

from jettop.sources.remote import source as remote_source
from tests import boards
from tests.sources.remote.conftest import remote, sshd, watch, wire
from tests.sources.remote.test_link import follow
from tests.sources.remote.test_machine import TOOLS
from tests.waiting import until
from tests.workloads.real.test_llama_server import board, by_hand, client, searching, serving

__all__ = ["board", "remote", "searching", "serving", "sshd", "watch", "wire"]

BOOT_ID = "/proc/sys/kernel/random/boot_id"


@pytest.fixture(autouse=True)
def searching_often(monkeypatch):
    monkeypatch.setattr(remote_source, "_SEARCH_INTERVAL_S", 0.1)


def add_with_only(remote, board, *clients):
    for name in (*TOOLS, *clients):
        (remote.bin / name).symlink_to(shutil.which(name))
    remote.install("login", f'PATH="{remote.bin}" exec sh "$@"')
    return remote.add(board, env={"BOARD_SHELL": "login"})


def counted(samples, amount="items"):
    return sum(getattr(work, amount) or 0 for sample in list(samples) for work in sample.work)


@pytest.mark.parametrize("program", ["curl", "wget"])
def test_a_found_server_is_counted_as_by_hand(serving, remote, board, watch, program):
    rounds = [[(300, 200)] * 3]
    with serving("--metrics") as url:
        subprocess.run(client(url, [[(20, 10)]]), check=True)
        source = watch(add_with_only(remote, board, program))
        samples, _ = follow(source)
        until(lambda: not source.awaiting)
        subprocess.run(client(url, rounds), check=True)
        until(lambda: counted(samples) >= 600)
    tokens, prompt_tokens, ops = by_hand(rounds)
    assert counted(samples) == tokens
    assert counted(samples, "prompt_tokens") == pytest.approx(prompt_tokens, rel=0.02)
    assert counted(samples, "ops") == pytest.approx(ops, rel=0.05)


@pytest.mark.parametrize(("boot_id", "total"), [("first", 70), ("second", 30)])
def test_totals_outlast_a_lost_link_but_not_a_reboot(serving, remote, board, watch, wire, boot_id, total):
    boards.write(board, BOOT_ID, "first")
    with serving("--metrics") as url:
        source = watch(remote.add(board, Port=wire.port), servers=[url])
        samples, _ = follow(source)
        until(lambda: not source.awaiting)
        wire.silent = True
        wire.reset()
        until(lambda: source.trouble)
        subprocess.run(client(url, [[(10, 40)]]), check=True)
        boards.write(board, BOOT_ID, boot_id)
        wire.silent = False
        until(lambda: not (source.trouble or source.awaiting))
        subprocess.run(client(url, [[(10, 30)]]), check=True)
        until(lambda: counted(samples) >= total)
    assert counted(samples) == total
    assert not any("server.note" in sample.facts for sample in samples)


def test_a_board_without_a_client_names_its_server(serving, remote, board, watch):
    with serving("--metrics"):
        sample = watch(add_with_only(remote, board)).until(lambda sample: "server.note" in sample.facts)
    assert "llama-server gives no counts: the board has neither curl nor wget" in sample.facts["server.note"]
