"""Stops builder code from outside, because code can unset or catch a time-out of its own."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from blueprint.runtime.errors import Cancelled, Fault

logger = logging.getLogger(__name__)
_POLL_SECONDS = 0.1
# A socket delivers 100 MB between two of the usual polls.
_CLOSE_POLL_SECONDS = 0.01
_A_WHILE_SECONDS = 0.03
_SILENCE_MEANS_FROZEN = 5


@dataclass
class Allowance:
    """The time that one stretch of builder code may take, and the limit that it has passed, if any."""

    seconds: float
    started: float
    exceeded: str | None = None
    """Any thread may set it, and the code is then stopped with this fault."""

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started


class Watchdog:
    """A thread that interrupts one app's code when it passes a limit, or its run is cancelled."""

    def __init__(self, cancelled: threading.Event) -> None:
        self.cancelled = cancelled
        self.allowance: Allowance | None = None
        self.monitors: list[Callable[[Allowance], None]] = []
        """Called from the watchdog's thread, once code has run for a while. They must not block."""
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._interrupts: list[Callable[[], None]] = []
        self._clock_lock = threading.Lock()
        self._looked_at = time.monotonic()
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    @contextmanager
    def limit(self, seconds: float) -> Iterator[Allowance]:
        self.check()
        self.allowance = Allowance(seconds, time.monotonic())
        try:
            yield self.allowance
        finally:
            self.allowance = None

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the clock, for a wait that is not the code's doing."""
        allowance = self.allowance
        self.allowance = None
        since = time.monotonic()
        try:
            yield
        finally:
            if allowance:
                allowance.started += time.monotonic() - since
            self.allowance = allowance

    @contextmanager
    def interrupting(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """Call `interrupt` from another thread if a limit is passed, or the run is cancelled, in this block."""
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
        allowance = self.allowance
        return None if allowance is None else max(allowance.seconds - allowance.elapsed, 0.0)

    def check(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled
        fault = self._fault()
        if fault:
            raise Fault(fault)

    def _fault(self) -> str | None:
        """Why the code must stop, if it must. Time for which this whole process was frozen does not count."""
        with self._clock_lock:
            allowance = self.allowance
            now = time.monotonic()
            silence = now - self._looked_at
            self._looked_at = now
            if allowance is None:
                return None
            if silence > _SILENCE_MEANS_FROZEN:
                allowance.started = min(allowance.started + silence, now)
            # A fault stays one, however long it then takes to stop the code.
            if allowance.exceeded is None and allowance.elapsed >= allowance.seconds:
                allowance.exceeded = f"It timed out: the limit is {allowance.seconds:g} seconds."
            return allowance.exceeded

    def _watch(self) -> None:
        pause = _POLL_SECONDS
        while not self._closed.wait(pause):
            pause = _POLL_SECONDS
            allowance = self.allowance
            if allowance and allowance.elapsed > _A_WHILE_SECONDS and not self._fault():
                pause = _CLOSE_POLL_SECONDS
                for monitor in self.monitors:
                    _try(monitor, allowance)
            with self._lock:
                if self.cancelled.is_set() or self._fault():
                    pause = _POLL_SECONDS
                    for interrupt in self._interrupts:
                        _try(interrupt)


def _try(action: Callable[..., None], *arguments: object) -> None:
    try:
        action(*arguments)
    except Exception as error:
        logger.warning("Could not watch or stop builder code: %s", error)
