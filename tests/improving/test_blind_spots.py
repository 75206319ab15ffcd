import json

import pytest

from blueprint.spec.folder import EXAMPLE_FOLDER, read_folder
from chat_agent.transcript import Message, ToolCall, Transcript
from evals.blindspots.search import find_blind_spots
from evals.blindspots.values import taken_values
from evals.runner.plan import Plan
from evals.runner.run import run_set
from evals.spec.folder import parse_folder
from tests.support.apps import app_files, case, python
from tests.support.scripted_model import call, echo, script_the_example, verdict
from tests.support.servers import Response

SHIPPED = {"query": {"sql": "select status from jobs where id = 1042", "equals": "shipped"}}
CALLED = {"calls": "ship_job"}


@pytest.fixture
def search(bench, model):
    model.on("Ship it.", call("ship_job", id=1042), "Done.")
    model.on("Where is 1042?", call("get_job", id=1042), lambda request: f"Job 1042 is **{status_in(request)}**.")

    def search(*cases, files=None, app=None, between=lambda: None, **keys):
        folder = parse_folder(files or app_files(sets={"set": {**keys, "cases": list(cases)}}, **(app or {})))
        runs = [
            (each, run_set(Plan(folder.blueprint, each, bench, 1), lambda *_: None)) for each in folder.sets.values()
        ]
        between()
        model.requests.clear()
        found = find_blind_spots(folder.blueprint, runs, bench, lambda *_: None)
        assert {request.json["model"] for request in model.requests} <= {"judge"}
        return found

    return search


def status_in(request):
    return json.loads(request.json["messages"][-1]["content"])[0]["status"].title()


def ship(*checks, **more):
    return case("Ship it.", *checks, role="manager", **more)


def outcomes(found):
    return [(each.kind, each.noticed) for each in found.sabotages]


def test_the_command_lists_what_goes_unnoticed_and_adds_the_checks_that_notice(
    greenroom, model, app_folder, tmp_path, leftovers
):
    model.on("Ship it.", call("ship_job", id=1042), "Done.")
    model.on("Where is 1042?", call("get_job", id=1042), "Job 1042 is printing.")
    folder = app_folder(sets={"set": {"cases": [case("Where is 1042?", {"calls": "get_job"}), ship(CALLED)]}})
    result, found = tmp_path / "result.json", tmp_path / "found.json"
    assert greenroom("run", folder, "--json", result).returncode == 0
    model.requests.clear()
    first = greenroom("blindspots", result, folder, "--json", found, "--add")
    assert (first.returncode, first.stdout.startswith("Likely cost: nothing")) == (1, True), first.stderr
    assert [(each["case"], each["noticed"], each["check"]) for each in json.loads(found.read_text())["sabotages"]] == [
        ("Where is 1042?", False, {"grounded": True}),
        (
            "Ship it.",
            False,
            {"sends": {"kind": "notification", "name": "job_shipped", "args": {"to": "dana@example.com"}, "times": 1}},
        ),
        ("Ship it.", False, SHIPPED),
    ]
    second = greenroom("blindspots", result, folder)
    assert (second.returncode, model.requests, leftovers()) == (0, [], set())
    assert "3 noticed, 0 unnoticed" in second.stdout


@pytest.mark.parametrize("says_everything", [False, True])
def test_the_examples_own_sets_have_no_blind_spots(search, model, says_everything):
    script_the_example(model)
    for message, steps in model.scripts.items() if says_everything else ():
        model.scripts[message] = (steps[0], echo) if len(steps) > 1 else steps
    found = search(files=read_folder(EXAMPLE_FOLDER, ("evals",)))
    assert (found.unnoticed, found.is_whole, found.cases_tested) == ([], True, 7)
    assert {each.kind for each in found.sabotages} == {"write_lost", "outbound_dropped", "value_changed"}


def test_each_sabotage_is_one_thing_only(search):
    assert outcomes(search(ship({"sends": "job_shipped"}))) == [("outbound_dropped", True), ("write_lost", False)]
    ends_like = {"ends_like": [{"tool": "ship_job", "args": {"id": 1042}}]}
    assert outcomes(search(ship(ends_like))) == [("outbound_dropped", False), ("write_lost", True)]


@pytest.mark.parametrize(("database", "noticed"), [("shared", True), ("per_case", False)])
def test_a_later_case_can_notice_only_on_a_shared_database(search, database, noticed):
    later = case("Hello.", SHIPPED if noticed else {"contains": "OK"})
    (_, lost) = search(ship(CALLED), later, database=database).sabotages
    assert (lost.noticed, "later case “Hello.”" in (lost.detail or "")) == (noticed, noticed)


def test_a_failed_case_is_not_sabotaged_but_leaves_its_rows(search):
    found = search(ship({"contains": "never"}), case("Where is 1042?", {"contains": "shipped"}, SHIPPED))
    assert outcomes(found) == [("value_changed", True)]
    assert ([each.reason for each in found.untested], found.is_whole) == (["It did not pass."], True)


def test_the_judge_is_asked_last_and_its_outage_is_no_verdict(search, model):
    def sees_the_email(request):
        return verdict("job_shipped" in request.json["messages"][-1]["content"])

    model.judge = sees_the_email
    assert outcomes(search(ship(SHIPPED, intent="The client is told."))) == [
        ("outbound_dropped", True),
        ("write_lost", True),
    ]
    assert len(model.requests) == 1
    found = search(ship(SHIPPED, intent="The client is told."), between=lambda: setattr(model, "judge", Response(401)))
    assert (outcomes(found), found.is_whole) == ([("outbound_dropped", None), ("write_lost", True)], False)


def test_web_answers_and_random_ids_are_replayed_and_no_request_is_made(search, model, web):
    web.answer = lambda request: Response(body={"price": 70})
    tools = {
        "quote": python(f"""
            price = http("POST", "{web.url}/quotes")["json"]["price"]
            return sql("insert into quotes (price) values (:price) returning id, price", price=price)
        """),
        "accept": {
            "parameters": {"id": "string"},
            "sql": "update quotes set is_taken = true where id = :id returning price",
        },
    }
    sql = "create table quotes (id uuid primary key default gen_random_uuid(), price int, is_taken bool default false)"

    def accept(request):
        return call("accept", id=json.loads(request.json["messages"][-1]["content"])[0]["id"])

    model.on("Order.", call("quote"), accept, "That is €70.00.")
    found = search(
        case("Order.", {"query": {"sql": "select price from quotes", "equals": 70}}), app={"sql": sql, "tools": tools}
    )
    assert outcomes(found) == [("value_changed", False), ("write_lost", True), ("write_lost", False)]
    assert found.sabotages[2].check == {
        "query": {"sql": "select count(*) from quotes where is_taken = true", "equals": 1}
    }
    assert len(web.requests) == 1


def test_a_replay_that_differs_from_the_run_proves_nothing(bench, model):
    model.on("Ship it.", call("ship_job", id=1042), "Done.")
    sets = {"set": {"cases": [ship(CALLED)]}}
    then, now = (
        parse_folder(app_files(sets=sets, tools=tools))
        for tools in ({}, {"ship_job": python("return 1", id="integer")})
    )
    run = run_set(Plan(then.blueprint, then.sets["set"], bench, 1), lambda *_: None)
    found = find_blind_spots(now.blueprint, [(now.sets["set"], run)], bench, lambda *_: None)
    assert (found.sabotages, found.is_whole) == ([], False)
    assert "do not do what they did" in found.untested[0].reason


@pytest.mark.parametrize(
    ("result", "reply", "changed"),
    [
        ({"id": 1042, "total": 1299.5}, "1. Job 1042 costs $1,299.50.", ["1. Job 1042 costs $1,306.50."]),
        ({"status": "in_progress"}, "It is In Progress, yes in progress.", ["It is on_hold, yes on_hold."]),
        ({"room": "Room 2", "floor": 2}, "Room 2, floor 2.", ["Room 9, floor 2.", "Room 2, floor 9."]),
        ({"due": "2027-03-05T14:30:00Z"}, "By March 5th at 2:30.", ["By March 12th at 2:30.", "By March 5th at 9:30."]),
        ({"owner": "lee@example.com"}, "Ask lee@example.com.", ["Ask someone@example.com."]),
        ({"状態": "印刷中"}, "現在印刷中です。", ["現在something elseです。"]),
        ({"me": "dana@example.com", "n": 1, "ok": True, "s": "on"}, "1. dana@example.com: true, only 10.", []),
    ],
)
def test_a_value_is_changed_wherever_the_reply_took_it_from_a_tool(result, reply, changed):
    said = [Message(turn=1, role="user", text="Where is 1042?"), Message(turn=1, role="assistant", text=reply)]
    transcript = Transcript(messages=said, tool_calls=[ToolCall(turn=1, tool="t", args={}, result=[result])])
    vocabulary = {"jobs.status": frozenset({"in_progress", "on_hold"})}
    taken = taken_values(transcript, "dana@example.com")
    assert [each.replaced(transcript, each.wrong(transcript, vocabulary))[1].text for each in taken] == changed
