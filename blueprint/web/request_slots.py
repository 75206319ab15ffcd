"""Pages run builders' tools inside a request. One workspace's slow tools must not take every thread."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from blueprint.runtime.errors import DatabaseUnavailable

PAGES_AT_ONCE = 4
_SLOW_SECONDS = 3
_changed = threading.Condition()
_started: defaultdict[int, list[float]] = defaultdict(list)


@contextmanager
def request_slot(workspace_id: int) -> Iterator[None]:
    """Holds one of the workspace's slots. Waits for quick requests, but raises DatabaseUnavailable if all are slow."""
    with _changed:
        theirs = _started[workspace_id]
        while len(theirs) >= PAGES_AT_ONCE:
            patience = theirs[-1] + _SLOW_SECONDS - time.monotonic()
            if patience <= 0:
                raise DatabaseUnavailable("This workspace's tools are slow, and busy with other pages. Try again soon.")
            _changed.wait(patience)
        now = time.monotonic()
        theirs.append(now)
    try:
        yield
    finally:
        with _changed:
            theirs.remove(now)
            _changed.notify_all()
