"""The web server and the workers, as child processes of `greenroom up`."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from blueprint.services.folders import ServiceError

_STOP_SECONDS = 15


def web_command(port: int) -> list[str]:
    return [
        *("gunicorn", "blueprint.site.wsgi", "--bind", f"127.0.0.1:{port}", "--threads", "8"),
        *("--graceful-timeout", "3", "--log-level", "warning", "--no-control-socket"),
    ]


def worker_command(queue: str) -> list[str]:
    # Threads: a trial mostly waits on a model, and the sandbox's pool does not survive a fork.
    return [
        *("celery", "--quiet", "--app", "blueprint.site.celery", "worker", "--pool", "threads"),
        *("--queues", queue, "--hostname", f"{queue}@%h"),
        *("--concurrency", os.environ.get("GREENROOM_CONCURRENCY") or "8"),
        *("--without-gossip", "--without-mingle", "--without-heartbeat"),
    ]


class Children:
    def __init__(self) -> None:
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, name: str, module_command: list[str]) -> None:
        self._processes[name] = subprocess.Popen(
            # -P: a folder named `evals` in the working directory must not be imported.
            [sys.executable, "-P", "-m", *module_command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            env={**os.environ, "C_FORCE_ROOT": "1", "PYTHONWARNINGS": "ignore:You're running the worker"},
            process_group=0,
        )

    def check(self) -> None:
        for name, process in self._processes.items():
            if process.poll() is not None:
                raise ServiceError(f"The {name} stopped, with exit status {process.returncode}.")

    def stop(self) -> None:
        for process in self._processes.values():
            process.terminate()
        for process in self._processes.values():
            with suppress(subprocess.TimeoutExpired):
                process.wait(_STOP_SECONDS)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@contextmanager
def children() -> Iterator[Children]:
    started = Children()
    try:
        yield started
    finally:
        # A second Ctrl-C must not leave servers running.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        started.stop()
