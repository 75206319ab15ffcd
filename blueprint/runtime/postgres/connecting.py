"""Connects to Postgres, and waits for a turn when the server has no free connection."""

import random
import re
import threading
import time
from collections.abc import Callable
from typing import TypeVar

import psycopg
from psycopg import pq
from psycopg.conninfo import make_conninfo

from blueprint.runtime import limits
from blueprint.runtime.errors import Cancelled, DatabaseUnavailable

T = TypeVar("T")

# libpq gives no SQLSTATE for a connection that was refused.
_SERVER_IS_FULL = re.compile("too many clients|remaining connection slots|too many connections for role")
_LONGEST_PAUSE = 1.0
# A machine that vanishes closes no connection, and the kernel would wait two hours to ask.
_GIVE_UP_ON_SILENCE = {
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 8,
    "tcp_user_timeout": 50_000,
}


class NoFreeConnection(DatabaseUnavailable):
    """The server is full for now."""


def connect(conninfo: str, **options: str) -> psycopg.Connection:
    try:
        return psycopg.connect(
            make_conninfo(conninfo, connect_timeout=10, client_encoding="UTF8", **_GIVE_UP_ON_SILENCE, **options),
            autocommit=True,
            prepare_threshold=None,
        )
    except psycopg.Error as error:
        kind = NoFreeConnection if _SERVER_IS_FULL.search(str(error)) else DatabaseUnavailable
        raise kind(f"Could not connect to Postgres: {str(error).splitlines()[0]}") from error


def when_free(attempt: Callable[[], T], cancelled: threading.Event | None = None, seconds: float | None = None) -> T:
    """Tries again for as long as the server is full. The caller must hold no connection that others wait for."""
    seconds = limits.CONNECTION_WAIT_SECONDS if seconds is None else seconds
    deadline = time.monotonic() + seconds
    pause = 0.05
    while True:
        try:
            return attempt()
        except NoFreeConnection as error:
            if time.monotonic() > deadline:
                advice = "Run less at once, or raise its `max_connections`."
                raise DatabaseUnavailable(f"Postgres had no free connection for {seconds:g} s. {advice}") from error
        if (cancelled or threading.Event()).wait(random.uniform(pause / 2, pause)):
            raise Cancelled
        pause = min(2 * pause, _LONGEST_PAUSE)


def is_up(server_url: str) -> bool:
    """Needs no free connection. A server that is stopping or starting is not up."""
    return pq.PGconn.ping(make_conninfo(server_url, connect_timeout=10).encode()) == pq.Ping.OK
