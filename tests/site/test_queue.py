"""Messages that are lost or doubled, and workers that are gone."""

import os
import signal
from datetime import timedelta

import pytest
import requests
from django.utils import timezone
from playwright.sync_api import expect

from tests.support.apps import app_files, case

SETS = {"a": {"cases": [case("Hi", {"not_sends": "any"})]}}


@pytest.fixture
def lost_run(api, monkeypatch):
    """A queued run whose message never reached the broker."""
    from evals.store import queueing

    api.push(app_files(sets=SETS))
    with monkeypatch.context() as patch:
        patch.setattr(queueing, "offer", lambda job_ids: None)
        return queueing.queue_run(api.member.workspace.apps.get().eval_sets.get(), None)


def test_a_lost_message_is_sent_again(api, lost_run):
    lost_run.jobs.update(touched_at=timezone.now() - timedelta(minutes=1))
    assert api.ended({"id": lost_run.id})["status"] == "passed"


def test_a_message_that_arrives_twice_runs_once(api, lost_run, model):
    from evals.store.queueing import offer

    offer([lost_run.jobs.get().pk] * 3)
    assert (api.ended({"id": lost_run.id})["status"], len(model.requests)) == ("passed", 1)


def test_a_trial_whose_worker_went_silent_ends_as_an_error(api, lost_run):
    lost_run.jobs.update(state="running", touched_at=timezone.now() - timedelta(minutes=1))
    run = api.ended({"id": lost_run.id})
    assert (run["status"], "worker stopped" in run["error"]) == ("error", True)


def test_a_queued_run_is_cancelled_at_once(api, lost_run):
    assert api.request("POST", f"/runs/{lost_run.id}/cancel").json()["status"] == "cancelled"


def test_with_no_worker_alive_the_page_says_so(api, lost_run, page, site):
    from blueprint.models import Worker

    worker = int(Worker.objects.get(queue="greenroom").name.rpartition(":")[2])
    os.kill(worker, signal.SIGSTOP)
    try:
        page.goto(api.page_url("evals/runs/1/"))
        expect(page.get_by_text("No worker is running")).to_be_visible()
        assert requests.get(f"{site.url}/healthz").status_code == 503
    finally:
        os.kill(worker, signal.SIGCONT)
    expect(page.get_by_text("No worker is running")).to_be_hidden()
