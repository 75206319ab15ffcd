"""A broker that neither answers nor refuses."""

import threading

from blueprint.site import celery


def test_an_offer_does_not_wait_for_a_silent_broker(monkeypatch):
    thawed, sent = threading.Event(), threading.Event()
    monkeypatch.setattr(celery, "_WAIT_FOR_BROKER_SECONDS", 0.01)
    monkeypatch.setattr(celery.app, "send_task", lambda *_, **__: (thawed.wait(10), sent.set()))
    celery.offer_tasks("work.wake", [1], celery.EVALS_QUEUE)
    assert not sent.is_set()
    thawed.set()
    assert sent.wait(10)
