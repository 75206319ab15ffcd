"""Times the `greenroom` command as a whole process, against a Postgres that is already up."""

import os
import platform
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from blueprint.services.postgres import embedded_postgres
from tests.support.command_line import GREENROOM
from tests.support.scripted_model import ScriptedModel


@dataclass
class Measured:
    seconds: float
    cpu_seconds: float
    megabytes: float
    exit_status: int
    model_calls: int


@dataclass
class Workbench:
    folder: Path
    model: ScriptedModel
    environment: dict

    def greenroom(self, *arguments):
        return self.measure(GREENROOM, *arguments)

    def measure(self, *command):
        self.model.requests.clear()
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), env=self.environment, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        peak_bytes = usage.ru_maxrss * (1 if platform.system() == "Darwin" else 1024)
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Measured(seconds, cpu_seconds, peak_bytes / 1e6, process.returncode, len(self.model.requests))


@contextmanager
def workbench(model=None):
    with (
        tempfile.TemporaryDirectory() as scratch,
        embedded_postgres(Path(scratch, "postgres"), "benchmarks") as url,
        model or ScriptedModel() as model,
    ):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GREENROOM_")}
        # An installed package has its bytecode, so a checkout should too.
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
        yield Workbench(Path(scratch), model, environment | {"DATABASE_URL": url, **model.environment})


def against(target, met):
    return f"(target: {target}, {'met' if met else 'MISSED'})"
