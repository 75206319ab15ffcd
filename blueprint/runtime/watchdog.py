"""Stops builder code from outside, because code can unset or catch a time-out of its own."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from blueprint.runtime.errors import Cancelled, Fault

logger = logging.getLogger(__name__)
_POLL_SECONDS = 0.1


class Watchdog:
    def __init__(self, cancelled: threading.Event) -> None:
        self._cancelled = cancelled
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._interrupts: list[Callable[[], None]] = []
        self._deadline: float | None = None
        self._seconds = 0.0
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    @contextmanager
    def limit(self, seconds: float) -> Iterator[None]:
        self._seconds, self._deadline = seconds, time.monotonic() + seconds
        try:
            self.check()
            yield
        finally:
            self._deadline = None

    @contextmanager
    def interrupting(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """Call `interrupt` from another thread if time runs out, or the run is cancelled, in this block."""
        self.check()
        with self._lock:
            self._interrupts.append(interrupt)
        try:
            yield
        finally:
            with self._lock:
                self._interrupts.remove(interrupt)

    @property
    def seconds_left(self) -> float | None:
        deadline = self._deadline
        return None if deadline is None else max(deadline - time.monotonic(), 0.0)

    def check(self) -> None:
        if self._cancelled.is_set():
            raise Cancelled
        if self._timed_out():
            raise Fault(f"It timed out: the limit is {self._seconds:g} seconds.")

    def _timed_out(self) -> bool:
        return self.seconds_left == 0

    def _watch(self) -> None:
        while not self._closed.wait(_POLL_SECONDS):
            with self._lock:
                if not (self._cancelled.is_set() or self._timed_out()):
                    continue
                for interrupt in self._interrupts:
                    try:
                        interrupt()
                    except Exception as error:
                        logger.warning("Could not stop builder code: %s", error)
