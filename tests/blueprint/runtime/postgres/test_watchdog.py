"""Whose time counts against builder code."""

import threading
from contextlib import closing
from types import SimpleNamespace

import pytest

from blueprint.runtime.errors import Fault
from blueprint.runtime.postgres import watchdog


def test_time_for_which_the_process_was_frozen_is_not_the_codes(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: now)
    now = 0.0
    monkeypatch.setattr(watchdog, "time", clock)
    with closing(watchdog.Watchdog(threading.Event())) as dog, dog.limit(30):
        now += 40
        for _ in range(29):
            now += 1
            dog.check()
        now += 2
        with pytest.raises(Fault, match="timed out"):
            dog.check()
        now += 40
        with pytest.raises(Fault, match="timed out"):
            dog.check()
