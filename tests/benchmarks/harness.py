"""Times the `greenroom` command as a whole process, against a Postgres that is already up."""

import json
import os
import platform
import subprocess
import sys
import tempfile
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
        timed = [sys.executable, "-I", "-S", Path(__file__).with_name("stopwatch.py"), *map(str, command)]
        figures = json.loads(subprocess.check_output(timed, env=self.environment))
        return Measured(*figures, model_calls=len(self.model.requests))


@contextmanager
def workbench(model=None):
    with (
        tempfile.TemporaryDirectory() as scratch,
        embedded_postgres(Path(scratch, "postgres"), "benchmarks") as url,
        model or ScriptedModel() as model,
    ):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GREENROOM_")}
        environment.pop("TRIAL_DATABASE_URL", None)
        # An installed package has its bytecode, so a checkout should too.
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
        yield Workbench(Path(scratch), model, environment | {"DATABASE_URL": url, **model.environment})


def against(target, met):
    return f"(target: {target}, {'met' if met else 'MISSED'})"
