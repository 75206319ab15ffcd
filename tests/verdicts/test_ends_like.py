"""`ends_like`, `only_changes` and `database: per_case`."""

import threading

import pytest

from tests.support.apps import case, first_trial, python, statuses
from tests.support.scripted_model import call
from tests.support.servers import Response

ORDERS = """
create table orders (
    id serial primary key, ref uuid default gen_random_uuid(), at timestamp(0) default now(),
    note text check (note <> 'bad'), paid_at timestamptz, log jsonb
);
create table lines (id serial primary key, order_id int references orders deferrable initially deferred, item text);
insert into orders (note) values ('seeded');
create table "Tags" (tag text, data jsonb default '{"on": 1}', epoch bigint);
insert into "Tags" (tag) values ('a');
"""
ORDER = """
log = {"at": now, "by": note}
id = sql("insert into orders (note, log) values (:note, :log) returning id", note=note, log=log)[0]["id"]
sql("insert into lines (order_id, item) values (:id, :item)", id=1 if astray else id, item=item)
"""
TOOLS = {
    "order": python(ORDER, note="string", item={"default": "ink"}, astray={"default": False}),
    "pay": {"parameters": {"id": "integer"}, "sql": "update orders set paid_at = now(), note = 'paid' where id = :id"},
    "mark": {"parameters": {"note": "string"}, "sql": "update orders set note = :note where id = 1"},
    "stamp": {"parameters": {"id": "integer"}, "sql": "update orders set paid_at = now() where id = :id"},
    "due": {
        "parameters": {"days": "integer"},
        "sql": "update orders set paid_at = :now + make_interval(days => :days)",
    },
    "soon": {"sql": "update orders set at = now() + interval '7 days'"},
    "wait": {"sql": "select pg_sleep(1.5)"},
    "sign": python("sql('update orders set note = :n', n=f'{now.isoformat()} {word}')", word="string"),
    "line": {"parameters": {"id": "integer"}, "sql": "insert into lines (order_id) values (:id)"},
    "tag": {"parameters": {"tag": "string"}, "sql": 'insert into "Tags" (tag) values (:tag)'},
    "retag": {"parameters": {"tag": "string"}, "sql": 'update "Tags" set tag = :tag'},
    "untag": {"sql": 'delete from "Tags"'},
    "switch": {"sql": """update "Tags" set data = '{"on": true}'"""},
    "code": {"parameters": {"of": "string"}, "sql": "update orders set note = :of || nextval('lines_id_seq')"},
    "link": {
        "parameters": {"to": "string"},
        "sql": """update orders set note = :to || ' a.com/t/' || encode(sha256(uuid_send(gen_random_uuid())), 'base64')
            || ' ' || encode(sha256(uuid_send(gen_random_uuid())), 'base64')""",
    },
    "clock": {
        "parameters": {"since": "string"},
        "sql": 'update "Tags" set tag = clock_timestamp() - :since::timestamptz',
    },
    "expire": {
        "parameters": {"days": "integer", "per_second": {"default": 1}},
        "sql": 'update "Tags" set epoch = (extract(epoch from clock_timestamp()) + 86400 * :days) * :per_second',
    },
    "broken": {"sql": "select nope"},
}
APP = {"sql": ORDERS, "tools": TOOLS}


def order(note, **more):
    return ("order", {"note": note, **more})


def like(*calls, **more):
    return {"ends_like": {"calls": [{"tool": tool, "args": args} for tool, args in calls], **more}}


@pytest.mark.parametrize(
    ("made", "check", "status", "words"),
    [
        ([order("bad"), order("b", item="x"), order("a")], like(order("a"), order("b", item="x")), "passed", "4 rows"),
        ([order("a"), ("pay", {"id": 2})], like(order("a"), ("pay", {"id": 2})), "passed", "2 rows"),
        ([("mark", {"note": "x"}), ("pay", {"id": 1})], like(("pay", {"id": 1})), "passed", "1 row"),
        ([], like(order("bad")), "passed", "order was refused"),
        ([], {"ends_like": []}, "passed", "0 rows"),
        ([order("b")], like(order("a"), ignore=["orders.note", "orders.log"]), "passed", "2 rows"),
        ([("mark", {"note": "x"})], like(ignore=["orders.note"]), "passed", "0 rows"),
        ([order("b")], like(order("a")), "failed", "in the new row in orders, expected note a, got b"),
        ([order("b")], like(order("a"), ignore=["orders.note"]), "failed", "expected log"),
        ([], like(("pay", {"id": 1})), "failed", "expected orders 1 to be changed"),
        ([("mark", {"note": "paid"})], like(("pay", {"id": 1})), "failed", "expected paid_at “about 20"),
        ([order("a"), order("a")], like(order("a")), "failed", "which was not expected"),
        ([order("a", astray=True)], like(order("a")), "failed", "do not refer to each other"),
        (
            [order("a"), ("stamp", {"id": 2})],
            like(order("a"), ("pay", {"id": 2})),
            "failed",
            "expected note paid, got a",
        ),
        ([order("a"), ("line", {"id": 2})], like(order("a"), ("line", {"id": 2})), "passed", "orders.ref"),
        ([("due", {"days": 7})], like(("due", {"days": 7})), "passed", "1 row"),
        ([("due", {"days": 8})], like(("due", {"days": 7})), "failed", "expected paid_at"),
        (
            [("wait", {}), ("soon", {}), ("expire", {"days": 1}), ("clock", {"since": "2020-01-01"})],
            like(("soon", {}), ("expire", {"days": 1}), ("clock", {"since": "2020-01-01"})),
            "passed",
            "orders.at, Tags.tag, Tags.epoch",
        ),
        (
            [("expire", {"days": 2, "per_second": 1000})],
            like(("expire", {"days": 1, "per_second": 1000})),
            "failed",
            "expected epoch",
        ),
        ([("clock", {"since": "2020-01-02"})], like(("clock", {"since": "2020-01-01"})), "failed", "expected tag"),
        ([("link", {"to": "Al"})], like(("link", {"to": "Al"})), "passed", "orders.note"),
        ([("link", {"to": "Bo"})], like(("link", {"to": "Al"})), "failed", "Al a.com/t/(generated)= (generated)="),
        ([("switch", {})], like(), "failed", "was not expected"),
        ([("code", {"of": "VIP"})], like(("code", {"of": "VIP"})), "passed", "orders.note"),
        ([("code", {"of": "STD"})], like(("code", {"of": "VIP"})), "failed", "expected note"),
        ([("untag", {}), ("tag", {"tag": "b"})], like(("retag", {"tag": "b"})), "passed", "1 row"),
        ([("retag", {"tag": "b"})], like(("untag", {}), ("tag", {"tag": "b"})), "passed", "2 rows"),
        ([("tag", {"tag": "b"})], like(("retag", {"tag": "b"})), "failed", "expected Tags to be changed"),
        ([("retag", {"tag": "b"})], like(ignore=['"Tags".tag']), "passed", "0 rows"),
        ([("sign", {"word": "yes"})], like(("sign", {"word": "yes"})), "passed", "1 row"),
        ([("sign", {"word": "no"})], like(("sign", {"word": "yes"})), "failed", "expected note"),
        ([], like(("broken", {})), "error", "could not be made"),
        ([], like(("mark", {"noet": "x"})), "error", "`note` is required"),
    ],
)
def test_ends_like(run_cases, model, made, check, status, words):
    model.on("Go", *(call(tool, **args) for tool, args in made), "Done.")
    (result,) = first_trial(run_cases(case("Go", check), app=APP)).checks
    assert result.status == status, result.detail
    assert words in result.detail


def test_the_expected_calls_leave_no_trace(run_cases, model):
    model.on("Go", call("order", note="a"), "Done.")
    ids = {"query": {"sql": "select id from orders order by id", "equals": [{"id": 1}, {"id": 2}]}}
    trial = first_trial(run_cases(case("Go", like(order("a")), ids), app=APP))
    assert (trial.status, len(trial.tool_calls), len(trial.changes)) == ("passed", 1, 2)


def test_the_expected_calls_get_the_web_answers_that_the_case_got(run_cases, model, web, leftovers):
    web.answer = lambda request: Response(body={"receipt": "R-7"})
    charge = python(f"sql('update orders set note = :r', r=http('POST', '{web.url}/pay')['json']['receipt'])")
    model.on("Go", call("charge"), "Done.")
    app = APP | {"tools": {"charge": charge}}
    run = run_cases(case("Go", like(("charge", {}))), app=app, environment={"GREENROOM_HTTP_ALLOW": "127.0.0.1"})
    assert (run.status, len(web.requests), len(first_trial(run).http), leftovers()) == ("passed", 1, 1, set())


def test_only_changes_and_checks_on_one_turn(run_cases, model):
    model.on("Order", call("order", note="a"), "Done.")
    model.on("Pay", call("pay", id=2), "Done.")
    turns = [
        {"say": "Hi", "expect": [{"only_changes": []}]},
        {"say": "Order", "expect": [{"only_changes": ["orders"]}]},
        {"say": "Pay", "expect": [{"only_changes": ['public."orders"']}, like(("pay", {"id": 2}))]},
    ]
    whole = [{"only_changes": ["lines", "orders"]}, {"only_changes": []}]
    checks = first_trial(run_cases({"role": "client", "turns": turns, "expect": whole}, app=APP)).checks
    assert [check.status for check in checks] == ["passed", "failed", "passed", "passed", "passed", "failed"]
    assert checks[1].detail == "expected only orders to change, but there were changes in lines (1 change)"


def test_per_case_starts_every_case_from_the_seed(run_cases, model, leftovers):
    model.on("Order", call("order", note="a"), "Done.")
    model.on("Refused", call("order", note="bad"), "Sorry.")
    model.on("Down", Response(400))
    newest = {"query": {"sql": "select max(id) from orders", "equals": 3}}
    cases = [case("Down", newest), *(case("Refused", {"only_changes": []}, name=f"r{n}") for n in range(8))]
    cases += [*(case("Order", newest, name=f"o{n}") for n in range(10)), case("Hi", newest)]
    run = run_cases(*cases, app=APP, database="per_case", seed={"sql": "insert into orders default values"})
    assert statuses(run) == ["error", *["passed"] * 18, "failed"]
    assert (first_trial(run, -1).note, leftovers()) == (None, set())


@pytest.mark.parametrize("keys", [{"database": "per_case"}, {"repeat": 3}])
def test_cases_and_trials_run_side_by_side(run_cases, model, keys):
    together = threading.Barrier(3)
    model.otherwise = [lambda request: f"We are here, {together.wait(30)}."]
    assert run_cases(*(case(f"Hi {n}", {"contains": "here"}) for n in range(3)), **keys).status == "passed"
