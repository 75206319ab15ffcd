"""`pg_dump` and `pg_restore`, of the server's own major version."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from blueprint.services.folders import ServiceError
from blueprint.services.postgres import client_programs


class Programs:
    def __init__(self, major: int) -> None:
        self._folder = client_programs(major)

    def dump(self, conninfo: str, into: IO[bytes], *options: str) -> None:
        options = ("--format=custom", "--lock-wait-timeout=60s", *options)
        with self._running("pg_dump", conninfo, options, stdout=subprocess.PIPE) as process:
            assert process.stdout
            shutil.copyfileobj(process.stdout, into)

    def restore(self, conninfo: str, source: IO[bytes], *options: str) -> None:
        options = ("--single-transaction", "--no-owner", "--no-tablespaces", *options)
        with self._running("pg_restore", conninfo, options, stdin=subprocess.PIPE, bufsize=0) as process:
            assert process.stdin
            # It stops reading once it has what it needs, or has failed.
            with suppress(BrokenPipeError):
                shutil.copyfileobj(source, process.stdin)

    @contextmanager
    def _running(
        self, program: str, conninfo: str, options: tuple[str, ...], **pipes: Any
    ) -> Iterator["subprocess.Popen[bytes]"]:
        parts: dict[str, Any] = {"connect_timeout": 10, **conninfo_to_dict(conninfo)}
        # Not among the arguments, which every user of the machine can read.
        password = {"PGPASSWORD": parts.pop("password")} if "password" in parts else {}
        command = [str(self._folder / program), "--no-password", f"--dbname={make_conninfo(**parts)}", *options]
        with tempfile.TemporaryFile("w+", errors="replace") as said:
            with subprocess.Popen(command, stderr=said, env=os.environ | password, **pipes) as process:
                try:
                    yield process
                except BaseException:
                    process.kill()
                    raise
            if process.returncode:
                said.seek(0)
                raise ServiceError(said.read(2000).strip() or f"{program} ended with status {process.returncode}.")
