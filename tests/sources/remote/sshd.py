"""A real sshd on a loopback port, with throwaway keys. It serves any folder as a board.

from tests.sources.remote.sshd import remote, sshd

def test_it(remote, tmp_path):
    host = remote.add(boards.unpack("thor", tmp_path))      # JETTOP_SSH now knows this host
"""

import getpass
import itertools
import os
import shlex
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

import pytest

from tests.waiting import until

SSHD = "/usr/sbin/sshd"
# Stands for the login shell, and for whatever its start-up files print.
_LOGIN = (
    'PATH="$BOARD_BIN:$PATH"; printf %s "$BOARD_NOISE"; printf %s "$BOARD_NOISE" >&2; '
    'exec "${BOARD_SHELL:-sh}" -c "$SSH_ORIGINAL_COMMAND"'
)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def make_key(path, passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", path], check=True)
    return path


class Sshd:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.key, self.host_key = make_key(folder / "key"), make_key(folder / "host_key")
        self.authorized = Path(shutil.copy(folder / "key.pub", folder / "authorized_keys"))
        self.known_hosts = folder / "known_hosts"
        self.known_hosts.write_text(f"board {(folder / 'host_key.pub').read_text()}")
        (folder / "banner").write_text("Authorised use only. Connection refused otherwise.\n")
        (folder / "sshd_config").write_text(
            f'ListenAddress 127.0.0.1:{self.port}\nHostKey "{self.host_key}"\nPidFile none\n'
            f'AuthorizedKeysFile "{self.authorized}"\nBanner "{folder}/banner"\nSetEnv "HOME={folder}"\n'
            "StrictModes no\nPermitUserRC no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"
            "MaxStartups 100\nKexAlgorithms curve25519-sha256\nAcceptEnv JETTOP_* BOARD_*\n"
            f"ForceCommand {_LOGIN}\n"
        )
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", 0o755, exist_ok=True)  # root's sshd insists on this empty folder
        command = [SSHD, "-f", folder / "sshd_config"]
        # Since 9.8 sshd turns away an address after failed logins, which some tests make on purpose.
        lenient = [*command, "-oPerSourcePenalties=no"]
        command = command if subprocess.run([*lenient, "-t"], capture_output=True).returncode else lenient
        self.process = subprocess.Popen([*command, "-D", "-E", folder / "log"], stdin=subprocess.DEVNULL)
        until(lambda: (folder / "log").exists() and "listening" in (folder / "log").read_text())

    def stop(self):
        self.process.terminate()
        self.process.wait()


class Hosts:
    """An ssh configuration. `command` is what JETTOP_SSH must hold."""

    def __init__(self, sshd, folder):
        self.sshd, self._config, self._numbers = sshd, folder / "ssh_config", itertools.count(1)
        self.bin, self.reports = (
            folder / "bin",
            folder / "reports",
        )  # first in the boards' PATH; their /dev/shm
        self.bin.mkdir()
        self.reports.mkdir()
        self._config.touch()
        self.command = shlex.join(["ssh", "-F", str(self._config)])

    def add(self, root, name=None, env=None, **options):
        """Returns the name of a new host whose files are under `root`. `options` are those of ssh_config."""
        name = name or f"board{next(self._numbers)}"
        env = {
            "JETTOP_REMOTE_ROOT": root,
            "JETTOP_RUN_DIR": self.reports,
            "BOARD_BIN": self.bin,
            **(env or {}),
        }
        options = {
            "HostName": "127.0.0.1",
            "Port": self.sshd.port,
            "User": getpass.getuser(),
            "HostKeyAlias": "board",
            "UserKnownHostsFile": self.sshd.known_hosts,
            "GlobalKnownHostsFile": "/dev/null",
            "IdentityFile": self.sshd.key,
            "IdentityAgent": "none",
            **options,
        }
        lines = [f"Host {name}", *(f'{option} "{value}"' for option, value in options.items())]
        lines.append("SetEnv " + " ".join(f'"{variable}={value}"' for variable, value in env.items()))
        with self._config.open("a") as config:
            config.write("\n".join(lines) + "\n")
        return name

    def install(self, program, script):
        """Gives the boards a stand-in for a program."""
        (self.bin / program).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / program).chmod(0o755)


class Wire:
    """Relays to the sshd, for `add(…, Port=wire.port)`. It counts what passes, and can be slowed or cut."""

    def __init__(self, sshd):
        self._far_port = sshd.port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.bytes = 0
        self.connections = []  # the client's side of each
        self.silent = False  # while set, all is lost, and neither end is told
        self.delay_s = lambda: 0.0  # for each piece, each way
        self._sockets = []
        threading.Thread(target=self._accept, daemon=True).start()

    def reset(self):
        for end in list(self._sockets):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._sockets.append(self._listener)
        self.reset()
        for end in self._sockets:
            end.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                if self.silent:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", self._far_port))
                self._sockets += [near, far]
                self.connections.append(near)
                for start, end in ((near, far), (far, near)):
                    pieces = SimpleQueue()
                    threading.Thread(target=self._take, args=(start, pieces), daemon=True).start()
                    threading.Thread(target=self._deliver, args=(pieces, end), daemon=True).start()

    def _take(self, start, pieces):
        with suppress(OSError):
            while chunk := start.recv(65536):
                pieces.put((time.monotonic() + self.delay_s(), chunk))
        pieces.put(None)

    def _deliver(self, pieces, end):
        with suppress(OSError):
            for due, chunk in iter(pieces.get, None):
                time.sleep(max(0.0, due - time.monotonic()))
                if not self.silent:
                    self.bytes += len(chunk)
                    end.sendall(chunk)
            if not self.silent:
                end.shutdown(socket.SHUT_RDWR)


@pytest.fixture(scope="session")
def sshd(tmp_path_factory):
    if not (os.access(SSHD, os.X_OK) and shutil.which("ssh")):
        pytest.skip("needs OpenSSH's server and client (apt install openssh-server)")
    server = Sshd(tmp_path_factory.mktemp("sshd"))
    yield server
    server.stop()


@pytest.fixture
def remote(sshd, tmp_path_factory, monkeypatch):
    hosts = Hosts(sshd, tmp_path_factory.mktemp("hosts"))
    monkeypatch.setenv("JETTOP_SSH", hosts.command)
    return hosts
