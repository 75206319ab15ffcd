import json
from datetime import datetime

import pytest

from blueprint.runtime import limits
from blueprint.runtime.app import Caller
from blueprint.runtime.errors import Fault, Refusal
from blueprint.runtime.values import dump_json
from tests.support.apps import DANA


def test_values_are_bound_and_never_pasted(try_tool):
    text = "'); drop table jobs; -- %s :id $1 \\"
    tool = {"parameters": {"text": "string"}, "sql": "select :text as said, '100%' as rest, current_query() as sql"}
    (row,) = try_tool(tool, {"text": text}).result
    assert (row["said"], row["rest"]) == (text, "100%")
    assert "drop table" not in row["sql"]


@pytest.mark.parametrize(
    ("sql", "value", "expected"),
    [
        ("select id from jobs where :x is null or status = :x", None, 1042),
        ("select id from jobs where :x is null or status = :x", "printing", 1042),
        ("select :x * :x", 300, 90000),
        ("select round(2.50 * :x, 2)", 1.1, 2.75),
        ("select concat(:x, '!')", "hi", "hi!"),
        ("select json_build_object('a', :x)", {"b": 1}, {"a": {"b": 1}}),
        ("select id from jobs where id = any(:x)", [1, 1042], 1042),
        ("select id from jobs where status = any(:x)", ["printing"], 1042),
        ("select count(*) from unnest(:x)", ['a"b', "c,d"], 2),
        ("select :x::jsonb", ["a"], ["a"]),
        ("select :x::jsonb", [], []),
        ("select jsonb_array_length(:x)", [{"a": 1}], 1),
        ("select left(status::text, :x) from jobs group by left(status::text, :x)", 2, "pr"),
        ("select id from jobs limit :x", 1, 1042),
    ],
)
def test_a_parameter_works_where_a_literal_would(try_tool, sql, value, expected):
    outcome = try_tool({"parameters": {"x": {"default": None}}, "sql": sql}, {"x": value})
    assert outcome.error is None
    assert list(outcome.result[0].values()) == [expected]


def test_every_kind_of_value_becomes_json(try_tool):
    sql = """select 12.50 as a, 'NaN'::float as b, 12345678901234567890.123 as c, date '2027-03-01' as d,
        '00000000-0000-0000-0000-00000000000a'::uuid as e, array['printing']::job_status[] as f, '\\x01'::bytea as g,
        int4range(1, 3) as h, 1 as i, 2 as i, timestamp 'infinity' as j"""
    assert list(json.loads(json.dumps(try_tool({"sql": sql}).result, allow_nan=False))[0].values()) == [
        *(12.5, "NaN", "12345678901234567890.123", "2027-03-01", "00000000-0000-0000-0000-00000000000a"),
        *(["printing"], "\\x01", "[1,3)", 1, 2, "infinity"),
    ]


def test_me_is_the_user_the_role_and_the_profile(shared_app):
    app = shared_app(
        tools={"who": {"roles": ["client", "visitor"], "python": "return me"}, "mine": {"sql": "select :me.id"}}
    )
    stranger = Caller("client", "new@example.com")
    assert app.call_tool("who", {}, DANA).result == {"id": 1, "email": "dana@example.com", "role": "client"}
    assert app.call_tool("who", {}, stranger).result == {"email": "new@example.com", "role": "client"}
    assert app.call_tool("who", {}, Caller("visitor", None)).result == {"role": "visitor"}
    assert app.call_tool("mine", {}, stranger).error.reason == "missing_derived_kwarg"


def test_the_clock_is_in_the_apps_zone(shared_app):
    body = "import datetime\nreturn [now, datetime.date.today(), sql('select :now::text as t')[0]['t']]"
    app = shared_app(timezone="Asia/Tokyo", tools={"time": {"python": body}})
    outcome = app.call_tool("time", {}, Caller("manager", None, datetime.fromisoformat("2027-03-01 01:00")))
    assert outcome.result == ["2027-03-01T01:00:00+09:00", "2027-03-01", "2027-03-01 01:00:00+09"]


@pytest.mark.parametrize(
    ("sql", "kind", "words"),
    [
        ("insert into jobs (id) values (1042)", Refusal, "already exists"),
        ("select 'x'::int", Refusal, "invalid input"),
        ("do $$ begin raise 'Too late.'; end $$", Refusal, "Too late."),
        ("do $$ begin raise 'No.' using errcode = '42501'; end $$", Refusal, "No."),
        ("insert into lines values (7)", Refusal, "foreign key"),
        ("select state from jobs", Fault, '"state" does not exist'),
        ("commit", Fault, "COMMIT is not allowed"),
        ("/* so */ END", Fault, "END is not allowed"),
        ("do $$ begin commit; end $$", Fault, "invalid transaction termination"),
        ("select pg_terminate_backend(pg_backend_pid())", Fault, ""),
        ("select generate_series(1, 1000000000)", Fault, "too much"),
        ("select repeat('x', 2000000)", Fault, "over the limit"),
    ],
)
def test_a_call_that_fails_writes_nothing(shared_app, sql, kind, words):
    lines = "create table lines (job int references jobs deferrable initially deferred)"
    app = shared_app(lines, tools={"it": {"sql": f"update jobs set note = 'written'; {sql}"}})
    outcome = app.call_tool("it", {}, DANA)
    assert (type(outcome.error), outcome.events) == (kind, [])
    assert words in outcome.error.message
    assert app.read("select note from jobs", DANA) == [{"note": None}]


def test_a_sleep_is_stopped_even_with_its_timeout_unset(shared_app, monkeypatch):
    app = shared_app(tools={"it": {"sql": "set statement_timeout = 0; select pg_sleep(600)"}})
    with monkeypatch.context() as patch:
        patch.setattr(limits, "TOOL_SECONDS", 0.3)
        assert "timed out" in app.call_tool("it", {}, DANA).error.message
    assert app.call_tool("get_job", {"id": 1042}, DANA).result == [{"id": 1042, "status": "printing"}]


def test_one_call_s_settings_do_not_reach_the_next(shared_app):
    app = shared_app(tools={"it": {"sql": "create temp table jobs (x int); set search_path = ''; set role none"}})
    assert app.call_tool("it", {}, DANA).error is None
    assert app.call_tool("get_job", {"id": 1042}, DANA).result == [{"id": 1042, "status": "printing"}]


def test_money_keeps_its_zeros_and_intervals_read_as_postgres_writes_them(try_tool):
    outcome = try_tool("""
        (row,) = sql("select 95.00 as paid, interval '-1 hour' as a, interval '1 month' as b, interval '3 days' as c")
        notify("job_shipped", to="a@example.com", job=row["paid"])
        return row
    """)
    assert dump_json(outcome.result) == '{"paid": 95.00, "a": "-01:00:00", "b": "1 mon", "c": "3 days"}'
    assert outcome.outbound[0].subject == "Job 95.00 has shipped"
