"""Stops a shared server whose users were all killed, and so could not. It ends when that server does."""

import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from blueprint.services.shared import ServerFolder

# Long enough for the children of a killed `up` to store how their work ended.
_GRACE_SECONDS = 5


def watch(server: ServerFolder, pid: int) -> None:
    unused_for = 0
    while server.is_alive() and server.state()["pid"] == pid:
        time.sleep(1)
        with server.starting_or_stopping():
            unused_for = 0 if server.has_users() else unused_for + 1
            if unused_for > _GRACE_SECONDS:
                server.stop()


if __name__ == "__main__":
    folder, stop_signal, pid = sys.argv[1:]
    with suppress(OSError):
        watch(ServerFolder(Path(folder), signal.Signals(int(stop_signal))), int(pid))
