"""Speeds up start-up by keeping the garbage collector out of large imports."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """What an import makes lives as long as the process, so searching it for garbage, now or later, finds none."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
