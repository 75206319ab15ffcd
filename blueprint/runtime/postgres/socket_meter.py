"""Counts what a connection's socket has received, and cuts it, from another thread.

libpq reads a row, an error or a notice whole before it hands any of it over, and one can be 1 GB. The kernel counts the
bytes as they come, so the watchdog can cut the connection partway.
"""

import os
import socket
import struct
import sys
import threading
from contextlib import suppress

_BYTES_RECEIVED = struct.Struct("=128xQ")  # in Linux's `struct tcp_info`


class SocketMeter:
    def __init__(self, descriptor: int) -> None:
        # A copy, because libpq may close its own at any moment, and another file then gets that number.
        self._socket = socket.socket(fileno=os.dup(descriptor))
        self._lock = threading.Lock()
        self._exchange = self._received_before = -1

    def received_in(self, exchange: int) -> int:
        """Bytes since this exchange was first asked about. Always 0 outside Linux, and on a Unix socket."""
        received = 0
        with self._lock, suppress(OSError, struct.error):
            if sys.platform == "linux":
                info = self._socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _BYTES_RECEIVED.size)
                (received,) = _BYTES_RECEIVED.unpack(info)
        if exchange != self._exchange:
            self._exchange = exchange
            self._received_before = received
        return received - self._received_before

    def cut(self) -> None:
        with self._lock, suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        with self._lock:
            self._socket.close()
