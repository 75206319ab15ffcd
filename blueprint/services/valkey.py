"""The broker that BROKER_URL names, or else an embedded Valkey."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from blueprint.services import conda
from blueprint.services.folders import home, stored_secret, write_private
from blueprint.services.shared import Launch, SharedServer, accepts_connections


@contextmanager
def broker_url() -> Iterator[str]:
    url = os.environ.get("BROKER_URL")
    if url:
        yield url
        return
    with embedded_valkey(home() / "valkey", stored_secret("valkey-password")) as url:
        yield url


@contextmanager
def embedded_valkey(folder: Path, password: str) -> Iterator[str]:
    def prepare(port: int) -> Launch:
        program = (
            shutil.which("valkey-server")
            or shutil.which("redis-server")
            or str(conda.install("valkey", "valkey-server") / "valkey-server")
        )
        # Nothing is saved: queued work is in Postgres, and is offered to the broker again if it is lost.
        settings = folder / "valkey.conf"
        write_private(settings, f'bind 127.0.0.1\nport {port}\nrequirepass "{password}"\nsave ""\n')
        return Launch([program, str(settings)])

    with SharedServer("Valkey", folder, prepare, accepts_connections).running() as port:
        yield f"redis://:{password}@127.0.0.1:{port}/0"
