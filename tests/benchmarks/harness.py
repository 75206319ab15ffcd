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
    megabytes: float
    exit_status: int


@dataclass
class Workbench:
    folder: Path
    model: ScriptedModel
    environment: dict

    def greenroom(self, *arguments):
        started = time.perf_counter()
        process = subprocess.Popen([GREENROOM, *map(str, arguments)], env=self.environment, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        self.model.requests.clear()
        peak_bytes = usage.ru_maxrss * (1 if platform.system() == "Darwin" else 1024)
        return Measured(time.perf_counter() - started, peak_bytes / 1e6, process.returncode)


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
