"""Dates that a tool works out, and what the page asks the builder to look at."""

import pytest

from tests.support.apps import DANA, first_trial
from tests.support.scripted_model import call

LOANS = """
create table loans (id integer primary key, due date, at timestamptz);
insert into loans values (5, '2027-01-01', '2020-01-01');
"""


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("update loans set due = due + 7", "update loans set due = due - 700"),
        ("update loans set at = '2027-04-03'::date + time '09:30'", "select 1"),
        ("update loans set at = :now", "update loans set due = due"),
        ("insert into loans values (6, current_date + 14)", "insert into loans values (6, current_date - 14)"),
    ],
)
def test_a_locked_case_notices_a_wrong_date(talk, model, run_cases, right, wrong):
    chat = talk(DANA, "select 1", sql=LOANS, tools={"renew": {"sql": right}})
    chat.say("Renew it.")
    chat.call("renew")
    _, written = chat.review().read(is_new=True)
    model.on("Renew it.", call("renew"), "Done.")
    for sql, status in ((right, "passed"), (wrong, "failed")):
        app = {"sql": LOANS, "tools": {"renew": {"sql": sql}}}
        assert first_trial(run_cases(app=app, written=written.as_data())).status == status


def test_the_page_points_out_a_quoted_random_id_and_traces_of_a_name(talk):
    people = "create table members (login text primary key, full_name text, card uuid default gen_random_uuid())"
    tools = {
        "join": {
            "parameters": {"login": "string", "full_name": "string"},
            "sql": "insert into members values (:login, :full_name) returning card",
        }
    }
    chat = talk(DANA, "select 1", sql=people, tools=tools)
    chat.say("Add Jabulani Mbeki.")
    card = chat.call("join", login="jmbeki", full_name="Jabulani Mbeki").result[0]["card"]
    chat.say(f"Is {card} his?")
    quoted, traces = chat.review().review.notes
    assert (card in quoted, "`jmbeki`" in traces) == (True, True)
