"""Old rows go, and what a builder or the publish gate sees stays."""

import random
from datetime import UTC, datetime

import pytest
from django.contrib.sessions.models import Session

from chat_agent.billing.model_source import models_in_use
from evals.store import gate, retention
from evals.store.models import SetRevision
from tests.support.apps import app_files, case
from tests.support.history import CUTOFF, LONG_AGO, clear_out

SETS = {"a": {"required": True, "cases": [case("Hi", {"not_sends": "any"})]}}


@pytest.fixture
def stored(api):
    api.push(app_files(sets=SETS))
    return api.app.eval_sets.get()


def add_run(stored, status="passed", **fields):

    usual = {
        "version": stored.app.latest,
        "model": models_in_use(stored.app.workspace_id).agent,
        "repeat": 1,
        "finished_at": LONG_AGO,
    }
    last = stored.runs.first()
    return stored.runs.create(
        app=stored.app,
        number=last.number + 1 if last else 1,
        revision=stored.revision,
        case_count=1,
        **usual | {"status": status} | fields,
    )


def test_old_runs_go_but_not_the_latest_the_deciding_or_a_rescored_one(stored):
    _, original, _, deciding = (add_run(stored, status) for status in ("failed", "failed", "passed", "passed"))
    latest = [add_run(stored, "cancelled") for _ in range(12)][2:]
    rescoring = add_run(stored, kind="rescore", rescored_from=original, finished_at=datetime.now(UTC))
    clear_out()
    assert set(stored.runs.all()) == {original, deciding, *latest, rescoring}


def test_the_gate_says_the_same_and_never_turns_green(api, stored, monkeypatch):

    first = stored.app.latest
    api.push(app_files(sets=SETS, agent={"instructions": "Be brief."}), slug="shop")
    stored, chance = api.app.eval_sets.get(), random.Random(1)
    monkeypatch.setattr(retention, "RECENT_RUNS", 1)
    versions = [first, stored.app.latest]
    stored.app.published = None
    stored.app.save()

    def decisions():
        found = []
        for stored.spec.__dict__["repeat"] in (1, 2):
            found += [gate._deciding_run(stored, version) for version in versions]
        return found

    for _ in range(12):
        stored.runs.all().delete()
        for _ in range(14):
            odd = chance.choice([{}, {}, {"repeat": 2}, {"model": "other"}, {"kind": "partial"}])
            run = add_run(
                stored, chance.choice(["passed", "failed", "cancelled"]), version=chance.choice(versions), **odd
            )
            if chance.random() < 0.1:
                add_run(stored, kind="rescore", rescored_from=run, finished_at=datetime.now(UTC))
        before, count = decisions(), stored.runs.count()
        clear_out()
        after = decisions()
        assert stored.runs.count() < count
        assert after[1::2] == before[1::2]
        assert all(now in (was, None) for was, now in zip(before, after, strict=True))


def test_ended_jobs_closed_chats_unused_revisions_and_sessions_go_and_conversations_only_if_asked(api, stored):

    app, old = stored.app, {"touched_at": LONG_AGO}
    app.jobs.create(status="done", **old)
    recent_job = app.jobs.create(status="done", touched_at=datetime.now(UTC))
    app.build_chats.create(status="discarded", **old)
    open_chat = app.build_chats.create(status="idle", **old)
    app.conversations.create(version=app.latest, status="idle", **old)
    api.push(app_files(sets={"a": {"cases": [case("Hello", {"not_sends": "any"})]}}), slug="shop")
    SetRevision.objects.filter(app=app).update(created_at=LONG_AGO)
    app.set_changes.update(created_at=LONG_AGO)
    Session.objects.create(session_key="expired", expire_date=LONG_AGO)

    clear_out(None)
    assert (app.jobs.count(), Session.objects.filter(pk="expired").exists()) == (2, False)
    clear_out()
    assert (app.jobs.get(), app.build_chats.get(), app.conversations.count()) == (recent_job, open_chat, 1)
    assert SetRevision.objects.get(app=app) == app.eval_sets.get().revision
    clear_out(None, CUTOFF)
    assert not app.conversations.exists()
