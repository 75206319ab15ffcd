"""What a turn with no reply says that it did. test_broken_turns.py kills real workers."""

import pytest
from django.db import transaction
from django.template.loader import render_to_string
from django.utils import timezone

from blueprint.queue.kinds import Claim
from blueprint.runtime.errors import DatabaseUnavailable, Fault
from blueprint.runtime.postgres.connection import AppConnection
from chat_agent.conversations.live_turn import TURNS, do_turn
from chat_agent.conversations.store.broken_turns import recover, start_recoveries
from chat_agent.conversations.store.conversations import preview_speaker, start_conversation
from chat_agent.conversations.views.chat import thread_context
from tests.support.apps import app_files
from tests.support.command_line import eventually
from tests.support.scripted_model import call, calls, tool_call
from tests.support.servers import Response

DOWN = Response(401, {"error": {"message": "Bad key"}})


@pytest.fixture
def api(new_account):
    signed_in = new_account()
    signed_in.push(app_files())
    return signed_in


@pytest.fixture
def play_here(api, model, monkeypatch):
    """Plays a turn in this process, where the first commit goes through and then raises `trouble`."""

    def play(text, trouble, meanwhile=lambda: None):
        command, troubles = AppConnection.command, [trouble]

        def lose_the_answer(connection, sql, *values):
            result = command(connection, sql, *values)
            if sql.startswith("commit") and troubles:
                meanwhile()
                raise troubles.pop()
            return result

        with transaction.atomic():
            stored = start_conversation(api.app, preview_speaker(api.app, api.member.user, "client", None), text)
            claim = Claim(TURNS, stored.pk, api.app.workspace_id)
            row = api.app.conversations.filter(pk=stored.pk)
            row.update(status="running", claim=claim.token, touched_at=timezone.now())
        with monkeypatch.context() as patch:
            patch.setattr(AppConnection, "command", lose_the_answer)
            do_turn(claim)
        return {"id": stored.pk}

    return play


def notice_for_a_user(conversation):

    return render_to_string("chat/thread.html", thread_context(conversation, for_builder=False))


def test_a_turn_with_no_reply_says_what_it_did_or_that_it_did_nothing(api, model):
    model.on("Down.", DOWN)
    model.on("Read.", call("get_job", id=1042), DOWN)
    model.on("Add.", calls(tool_call("add_job", {}), tool_call("add_job", {}), tool_call("ship_job", {"id": 1})), DOWN)
    conversation = api.preview("Add.")
    row = api.app.conversations.filter(pk=conversation["id"])
    assert conversation["error"].endswith(" `add_job` went through (2 times).")
    assert (
        "went through (2 times)"
        in api.session().get(api.page_url(f"executions/conversations/{conversation['id']}/")).text
    )
    assert "already taken 2 actions" in notice_for_a_user(row.get())
    assert "add_job" not in notice_for_a_user(row.get())
    for text in ("Down.", "Read."):
        assert api.say(conversation, text)["error"].endswith(" Nothing was changed or sent.")
        assert "Nothing was changed or sent" in notice_for_a_user(row.get())

    row.update(effects=None)  # As the first release left it.
    assert "Nothing was" not in api.answered(conversation)["error"]
    assert "may already have done" in notice_for_a_user(row.get())


def test_only_a_call_that_writes_has_a_record_and_only_until_its_turn_ends(api, model):
    seen = []

    def look(request):
        seen.append(api.live_rows("select entry from _greenroom.calls"))

    model.on("Both.", call("get_job", id=1042), lambda r: look(r) or call("add_job"), lambda r: look(r) or "Done.")
    api.preview("Both.")
    assert ([len(rows) for rows in seen], "add_job" in str(seen)) == ([0, 1], False)
    assert api.live_rows("select from _greenroom.calls") == []


def test_a_commit_whose_answer_was_lost_is_not_reported_as_failed(api, model, play_here):
    model.on("Add.", call("add_job"), "Added.")
    ended = api.answered(play_here("Add.", Fault("It timed out: the limit is 30 seconds.")))
    (made,) = ended["tool_calls"]
    assert (ended["status"], made["result"]) == ("idle", api.live_rows("select max(id) as id from jobs"))


def test_a_record_that_is_out_of_reach_is_taken_before_the_next_turn(api, model, play_here):
    model.on("Add.", call("add_job"), "Added.")
    with api.live_connection() as by_hand:
        hide = "alter table _greenroom.calls rename entry to away"
        conversation = play_here("Add.", DatabaseUnavailable("Postgres stopped."), lambda: by_hand.execute(hide))
        start_recoveries()
        assert "will show here once" in api.answered(conversation)["error"]
        by_hand.execute("alter table _greenroom.calls rename away to entry")
    ended = api.say(conversation, "Well?")
    assert [message["text"] for message in ended["messages"]] == ["Add.", "Well?", "OK."]
    assert [made["result"] for made in ended["tool_calls"]] == [api.live_rows("select max(id) as id from jobs")]
    assert str(ended["tool_calls"][0]["result"][0]["id"]) in model.requests[-1].json["messages"][3]["content"]


def test_an_old_a_foreign_or_a_made_up_record_changes_nothing(api, model):

    copies = []
    model.on("Add.", call("add_job"), lambda _: copies.extend(api.live_rows("select * from _greenroom.calls")) or "Ok.")
    added, other = api.preview("Add."), api.preview("Hello.")
    for conversation, entry in ((added, copies[0]["entry"]), (other, copies[0]["entry"]), (other, "{}")):
        with api.live_connection() as by_hand:
            by_hand.execute("insert into _greenroom.calls values (%s, 0, %s)", [conversation["id"], entry])
        api.app.conversations.filter(pk=conversation["id"]).update(has_live_record=True)
        recover(conversation["id"])
        assert api.answered(conversation) == conversation
        eventually(lambda: not api.live_rows("select from _greenroom.calls"))


def test_a_record_keeps_the_key_under_which_live_databases_hold_its_touched_rows(api):
    from chat_agent.conversations.store.call_records import CallRecord

    stored = {"conversation_id": "0" * 32, "transcript": {}, "memory": "", "effects": [], "usage": {}}
    record = CallRecord.model_validate(stored | {"footprint": {"changed_tables": {"jobs": 1}}})
    assert record.touched_rows.changed_tables == {"jobs": 1}
    assert '"footprint":{' in record.model_dump_json()
