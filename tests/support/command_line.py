"""The `greenroom` command, as a real process."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from blueprint.spec.folder import write_folder
from tests.support.apps import app_files
from tests.support.forking import run_forked

GREENROOM = str(Path(sys.executable).with_name("greenroom"))


def run_command(*arguments, environment=None):
    return run_forked(arguments, os.environ | (environment or {}))


def run_executable(*arguments, environment=None):
    """Slower, and with nothing imported beforehand."""
    command = [GREENROOM, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | (environment or {}), capture_output=True, text=True, timeout=180)


def remote(api, *arguments):
    return run_command(*arguments, "--server", api.site.url, "--token", api.token)


def eventually(condition, seconds=90):
    """The condition's first true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    pause = 0.005
    while not (value := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)
    return value


@pytest.fixture
def greenroom(postgres, model):
    environment = {"DATABASE_URL": postgres, **model.environment}

    def run(*arguments, **more):
        return run_forked(arguments, os.environ | environment | more)

    run.environment = os.environ | environment
    return run


@pytest.fixture
def app_folder(tmp_path):
    def write(**options):
        write_folder(tmp_path / "app", app_files(**options))
        return tmp_path / "app"

    return write
