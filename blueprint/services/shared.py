"""A loopback server that several Greenroom processes use at once. The last one to leave stops it.

Both questions, "is it running?" and "is anyone using it?", are answered by file locks, which the system
releases however a process ends.
"""

import fcntl
import json
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from blueprint.services.folders import ServiceError, locked

_START_SECONDS = 90
_STOP_SECONDS = 20


@dataclass(frozen=True)
class Launch:
    command: list[str]
    descriptors: tuple[int, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)


@dataclass
class SharedServer:
    name: str
    folder: Path
    prepare: Callable[[int], Launch]
    is_ready: Callable[[int], bool]
    stop_signal: signal.Signals = signal.SIGTERM
    _child: subprocess.Popen[bytes] | None = None

    @contextmanager
    def running(self) -> Iterator[int]:
        """Gives the server's port."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.folder / "users.lock").open("a") as users:
            try:
                with locked(self.folder / "start.lock"):
                    fcntl.flock(users, fcntl.LOCK_SH)
                    if not self._is_alive():
                        self._start()
                    port = self._wait_until_ready()
                yield port
            finally:
                with locked(self.folder / "start.lock"):
                    if _try_lock(users):
                        self._stop()
                    fcntl.flock(users, fcntl.LOCK_UN)

    def _is_alive(self) -> bool:
        with (self.folder / "alive.lock").open("a") as alive:
            return not _try_lock(alive)

    def _state(self) -> dict[str, int]:
        state: dict[str, int] = json.loads((self.folder / "server.json").read_text())
        return state

    def _start(self) -> None:
        port = free_port()
        launch = self.prepare(port)
        with (self.folder / "alive.lock").open("a") as alive, (self.folder / "server.log").open("w") as log:
            fcntl.flock(alive, fcntl.LOCK_EX)
            self._child = subprocess.Popen(
                launch.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                pass_fds=(alive.fileno(), *launch.descriptors),
                # Out of reach of Ctrl-C, so that it is still there for its users to clean up.
                start_new_session=True,
                **launch.options,
            )
        for descriptor in launch.descriptors:
            os.close(descriptor)
        (self.folder / "server.json").write_text(json.dumps({"pid": self._child.pid, "port": port}))

    def _wait_until_ready(self) -> int:
        port = self._state()["port"]
        wait_for(lambda: not self._is_alive() or self.is_ready(port), _START_SECONDS)
        if not (self._is_alive() and self.is_ready(port)):
            log = self.folder / "server.log"
            last_lines = "\n".join(log.read_text(errors="replace").splitlines()[-5:])
            raise ServiceError(f"{self.name} did not start. The end of {log}:\n{last_lines}")
        return port

    def _stop(self) -> None:
        if self._is_alive():
            pid = self._state()["pid"]
            with suppress(ProcessLookupError):
                os.kill(pid, self.stop_signal)
                if not wait_for(lambda: not self._is_alive(), _STOP_SECONDS):
                    os.killpg(pid, signal.SIGKILL)
        if self._child:
            self._child.wait()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def accepts_connections(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def _try_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
