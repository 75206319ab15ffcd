"""Who is served next, and messages that are lost or doubled."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.utils import timezone

from blueprint.queue import waking
from blueprint.queue.waking import wake
from blueprint.store.models import Worker
from evals.store.queueing import queue_run
from evals.store.runs import cancel_run
from tests.support.apps import app_files, case
from tests.support.builder import Builder
from tests.support.command_line import eventually
from tests.support.scripted_model import Gate
from tests.support.site import Session
from tests.support.workers import SLOTS

SETS = {"a": {"cases": [case("Hi", {"not_sends": "any"})]}}


@pytest.fixture(autouse=True)
def shop(api, model):
    api.push(app_files(sets=SETS))


def test_a_message_that_arrives_many_times_runs_and_is_charged_once(api, model):

    with Gate() as gate:
        model.on("Hi", gate)
        queued = api.start("shop", "a")
        wake("greenroom", 5)
    run = api.ended(queued)
    assert (run["status"], len(model.requests), run["credits"]) == ("passed", 1, 0.11)


def test_a_double_click_on_run_queues_one_run(api, model):
    with Gate() as gate, ThreadPoolExecutor() as clicks:
        model.on("Hi", gate)
        pages = list(clicks.map(lambda builder: builder.post("evals/sets/a/run/"), [Builder(api)] * 4))
    assert {page.url for page in pages} == {api.page_url("evals/runs/1/")}
    assert (api.ended({"id": api.app.runs.get().pk})["status"], len(model.requests)) == ("passed", 1)


def test_a_hundred_queued_runs_do_not_hold_up_another_workspace(api, model, new_account):

    other = new_account()
    other.push(app_files(sets={"b": {"cases": [case("Me too", {"not_sends": "any"})]}}))
    with Gate() as gate, Gate() as others_gate:
        model.on("Hi", gate)
        stored = api.app.eval_sets.get()
        crowd = [queue_run(stored, None) for _ in range(100)]
        eventually(lambda: len(gate.arrived) == SLOTS - 1)
        assert other.run("shop", "b")["status"] == "passed"
        assert len(gate.arrived) == SLOTS - 1

        # With every place taken, the next free one goes to whoever has fewest, and not to the oldest run.
        model.on("Me too", others_gate)
        waiting = other.start("shop", "b", repeat=2)
        eventually(lambda: others_gate.arrived)
        gate.let_through(2)
        eventually(lambda: len(others_gate.arrived) == 2)
        assert len(gate.arrived) == SLOTS - 1
        for run in reversed(crowd):
            cancel_run(run)
    assert other.ended(waiting)["status"] == "passed"
    eventually(lambda: not api.app.runs.filter(finished_at=None).exists())


def test_with_no_worker_alive_the_page_says_so_and_a_queued_run_is_cancelled_at_once(api, site):
    site.workers.stop()
    Worker.objects.create(name="silent", queue="greenroom", seen_at=timezone.now() - timedelta(seconds=16))
    Worker.objects.create(name="live", queue="greenroom-live", seen_at=timezone.now())
    cancelled = api.start("shop", "a")
    kept = api.start("shop", "a")
    builder = Builder(api)
    page = builder.get("evals/runs/2/")
    assert "No worker is running" in page.words
    assert Session().get(f"{site.url}/healthz").json() == {"database": True, "worker": False, "broker": True}
    assert Session().get(f"{site.url}/healthz").status_code == 503
    assert api.request("POST", f"/runs/{cancelled['id']}/cancel").json()["status"] == "cancelled"

    site.workers.start()
    news = builder.get(page.select("#run-head")[0]["hx-get"])
    assert ("Run 2" in news.words, "No worker is running" in news.words) == (True, False)
    assert api.ended(kept)["status"] == "passed"


def test_waking_a_worker_does_not_wait_for_a_silent_broker(monkeypatch):

    thawed, sent = threading.Event(), threading.Event()
    monkeypatch.setattr(waking, "_WAIT_FOR_BROKER_SECONDS", 0.01)
    monkeypatch.setattr(waking.take_work, "apply_async", lambda *_, **__: (thawed.wait(10), sent.set()))
    waking.wake("greenroom")
    assert not sent.is_set()
    thawed.set()
    assert sent.wait(10)
