"""A site's processes, forked so that they need not import anything, and with short waits."""

import multiprocessing
import os
import runpy
import stat
import subprocess
import sys
from functools import partial
from types import SimpleNamespace

from blueprint.queue import waits
from blueprint.site import children
from tests.support.forking import start_forked

# Not the waits after which a worker counts as dead, since a busy machine would reach them. Tests age the rows instead.
SHORT_WAITS = {"HEARTBEAT": 0.2, "LOOK_AGAIN": 0.3, "RECONNECT": 1, "SIGN_OF_LIFE": 0.5, "SCHEDULER_ROUND": 0.5}


class Forked:
    """A process of `multiprocessing`, as a `subprocess.Popen`."""

    def __init__(self, process):
        self._process = process
        self.pid, self.terminate, self.kill = process.pid, process.terminate, process.kill

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(str(self.pid), timeout)
        return self.returncode


def start_site_process(arguments, environment, log, **other_waits):
    """Runs a `greenroom` command in a process group of its own. Its output is added to `log`."""
    log.touch()
    prepare = partial(_prepare, log, SHORT_WAITS | other_waits)
    return Forked(start_forked(arguments, os.environ | environment, prepare=prepare))


def _prepare(log, chosen_waits):
    os.setpgid(0, 0)
    output = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(output, 1)
    os.dup2(output, 2)
    for name, seconds in chosen_waits.items():
        assert hasattr(waits, name), name
        setattr(waits, name, seconds)
    children.subprocess = SimpleNamespace(Popen=_fork_child, TimeoutExpired=subprocess.TimeoutExpired)


def _fork_child(command, stdin, process_group):
    """What `up` and `worker` start is forked from them too."""
    from django.db import connections

    connections.close_all()
    process = multiprocessing.get_context("fork").Process(target=_run_child, args=[command, stdin])
    process.start()
    os.setpgid(process.pid, process_group)
    return Forked(process)


def _run_child(command, stdin):
    os.dup2(stdin, 0)
    # As a program that is started afresh, it must hold none of its parent's locks and sockets.
    for descriptor in range(3, 256):
        if _is_lock_or_socket(descriptor):
            os.dup2(os.open(os.devnull, os.O_RDONLY), descriptor)
    sys.argv = command[command.index("-m") + 1 :]
    runpy.run_module(sys.argv[0], run_name="__main__")


def _is_lock_or_socket(descriptor):
    try:
        mode = os.fstat(descriptor).st_mode
    except OSError:
        return False
    return stat.S_ISREG(mode) or stat.S_ISSOCK(mode)
