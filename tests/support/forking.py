"""Runs `greenroom` in a process forked from one that has done the importing, which saves seconds a run."""

import atexit
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.support.preloaded"])


def start_forked(arguments, environment, outputs=(), prepare=None):
    """Gives the running process. `outputs` are files for its standard output and error. It first calls `prepare`."""
    command = ["greenroom", *map(str, arguments)]
    process = _CONTEXT.Process(target=_main, args=[command, dict(environment), outputs, prepare])
    process.start()
    return process


def run_forked(arguments, environment):
    with tempfile.TemporaryDirectory() as scratch:
        outputs = [Path(scratch, name) for name in ("stdout", "stderr")]
        process = start_forked(arguments, environment, outputs)
        process.join(180)
        process.kill()
        return subprocess.CompletedProcess(arguments, process.exitcode, *(path.read_text() for path in outputs))


def _main(command, environment, outputs, prepare):
    if prepare:
        prepare()
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = command
    from blueprint.site.cli import main

    try:
        main()
    finally:
        atexit._run_exitfuncs()
