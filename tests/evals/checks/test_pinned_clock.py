"""Checks under a pinned clock, which ignore the fraction of a second that it adds."""

import pytest

from blueprint.runtime.secrets import Secrets
from chat_agent.build.throwaways import ThrowawayDatabases
from evals.authoring.generate.fit import misfits
from evals.spec.folder import parse_folder
from tests.support.apps import app_files, case, first_trial, python, statuses
from tests.support.scripted_model import call

NOW = "2020-03-04 09:00"
SQL = """
create table loans (
    id int primary key, made timestamptz default now(), renewed timestamptz default now(), due timestamptz,
    plain timestamp default localtimestamp, day date default current_date check (day <= current_date),
    note text, unix bigint
);
create view so_far as select * from loans where made <= now();
"""
LEND = """insert into loans (id, due, note, unix) values
    (:id, :now + make_interval(days => :days), 'Lent ' || now(), extract(epoch from now()) * 1000)"""
APP = {
    "sql": SQL,
    "tools": {
        "lend": {"parameters": {"id": "integer", "days": "integer"}, "sql": LEND},
        "renew": {"sql": "update loans set renewed = now() where id = 1"},
        "tell": python("signal('job_changed', at=now, price=http('GET', f'https://x.example/{now.time()}/')['json'])"),
    },
}
SEED = {
    "rows": {"loans": [{"id": 1}]},
    "sql": "insert into loans (id, due) values (2, '2019-01-01 00:00:00.002')",
    "python": "sql('insert into loans (id, due) values (3, now())')",
}
QUERIES = [
    ("select made from loans where id = 8", NOW),
    ("select due from loans where id = 8", "2020-03-11 09:00"),
    ("select due from loans where id = 2", "2019-01-01 00:00:00.002"),
    ("select note from loans where id = 8", "Lent 2020-03-04 09:00:00+00"),
    ("select unix from loans where id = 8", 1583312400000),
    ("select extract(epoch from made) from loans where id = 8", 1583312400),
    ("select due - now() from loans where id = 8", "7 days"),
    ("select now()", NOW),
    ("select count(*) from so_far", 5),
    *(
        (f"select count(*) from loans where {condition}", count)
        for condition, count in [
            ("made = :now", 5),
            ("made <= now() and made >= now() and made between :now and :now", 5),
            ("made > :now or made < :now or made <> :now or made != now()", 0),
            ("made is distinct from current_timestamp", 0),
            ("made not between :now and :now or made not in (:now, :now)", 0),
            ("plain = :now and plain = localtimestamp and made::time = localtime", 5),
            ("made = '2020-03-04 09:00' and plain in ('2020-03-04 09:00', '2021-01-01')", 5),
            ("made = :now + interval '1 second' or made = '2020-03-04 09:00:00.7'", 0),
            ("due = :now + interval '7 days'", 2),
            ("(made, id) < (:now, 0)", 5),
            ("renewed > made and made <= now()", 1),
            ("made = (select max(made) from loans where made <= now())", 1),
        ]
    ),
    ("select array_agg(id order by made desc, id) from loans where made = :now", [8, 9, 1, 2, 3]),
    ("select count(*) from loans a full join loans b using (made, id) where made <= now()", 5),
]


def lend(id_, days=7):
    return {"tool": "lend", "args": {"id": id_, "days": days}}


def test_queries_sends_and_changes_ignore_the_fraction_and_rows_keep_their_order(run_cases, model):
    model.on("Go.", call("lend", id=9, days=7), call("lend", id=8, days=7), call("renew"), call("tell"), "Done.")
    checks = [{"query": {"sql": sql, "equals": equals}} for sql, equals in QUERIES]
    sent = {"sends": {"kind": "signal", "args": {"at": NOW, "price": 5}}}
    http = [{"url": "https://x.example/", "json": 0}, {"url": "https://x.example/09:00:00/", "json": 5}]
    trial = first_trial(run_cases(case("Go.", *checks, sent), app=APP, now=NOW, seed=SEED, http=http))
    assert (trial.status, trial.reason) == ("passed", None), [each for each in trial.checks if each.status != "passed"]
    assert {change.new["made"] for change in trial.changes} == {"2020-03-04T09:00:00+00:00"}


def test_ends_like_ignores_the_order_of_writes_but_no_write(run_cases, model):
    model.on("Lend.", call("renew"), call("lend", id=9, days=7), call("lend", id=8, days=7), "Done.")
    model.on("Renew.", call("renew"), call("renew"), "Done.")
    renew = {"tool": "renew"}
    run = run_cases(
        case("Lend.", {"ends_like": [lend(8), lend(9), renew]}, name="Another order"),
        case("Lend.", {"ends_like": [lend(8), lend(9, days=6), renew]}, name="Another day"),
        case("Lend.", {"ends_like": [lend(8), lend(9)]}, name="One more write"),
        case("Renew.", {"ends_like": [renew]}, name="Twice"),
        case("Renew.", {"ends_like": []}, name="Nothing"),
        case("Renew.", {"only_changes": []}, name="No table"),
        app=APP,
        now=NOW,
        seed=SEED,
        database="per_case",
    )
    assert statuses(run) == ["passed", "failed", "failed", "passed", "failed", "failed"]


def test_cases_on_one_database_each_have_their_own_time(run_cases, model):
    def lent(id_, day, **keys):
        model.on(f"Lend {id_}.", call("lend", id=id_, days=1), "Done.")
        sql = f"select day = {day} and day = current_date from loans where id = {id_}"
        return case(f"Lend {id_}.", {"query": {"sql": sql, "equals": True}}, **keys)

    cases = lent(1, "'2020-03-04'", now=NOW), lent(2, "'today'"), lent(3, "'2031-01-01'", now="2031-01-01")
    assert statuses(run_cases(*cases, app=APP)) == ["passed"] * 3


@pytest.mark.parametrize(
    ("parts", "keys", "warning"),
    [
        ({"sql": SQL, "tools": APP["tools"]}, {"seed": SEED}, None),
        ({"sql": "do $$ begin execute 'select 1'; perform now(); end $$; -- 'today'"}, {}, None),
        ({"sql": "create function f() returns void as $$ begin raise 'now()'; end $$ language plpgsql"}, {}, None),
        ({"tools": {"it": python("return {'today': sql('select ' + 'now()')}")}}, {}, None),
        ({"tools": {"it": {"sql": "select date 'Today'"}}}, {}, "the tool `it` uses `'Today'`"),
        ({"tools": {"it": python("sql(\"select 'now'::date\")")}}, {}, "the tool `it` uses `'now'`"),
        ({"sql": "create function f() returns date as 'select ''tomorrow''::date'"}, {}, "uses `'tomorrow'`"),
        ({"sql": "do $$ begin execute format('select %s', 'current_date'); end $$"}, {}, "uses `current_date`"),
        ({"sql": "do $$ begin execute 'select no' || 'w()'; end $$"}, {}, "2_more.sql uses `now()`"),
        ({}, {"seed": {"sql": "select 'yesterday 10:00'::timestamp"}}, "the seed uses `'yesterday 10:00'`"),
        ({}, {"seed": {"rows": {"loans": [{"day": "today"}]}}}, "the seed of `loans` uses `'today'`"),
    ],
)
def test_check_warns_only_of_what_cannot_be_pinned(parts, keys, warning):
    def warnings(**pin):
        written = {**keys, **pin, "cases": [case("Hello.", {"contains": "OK"})]}
        return [each.message for each in parse_folder(app_files(sets={"a": written}, **parts)).warnings]

    assert [warning in message for message in warnings(now=NOW)] == ([True] if warning else [])
    assert warnings() == []


def test_build_tries_a_seed_at_its_sets_time(postgres):
    sql = "create table bookings (day date check (day >= current_date))"
    written = {"seed": {"rows": {"bookings": [{"day": "2020-03-05"}]}}, "cases": [case("Hi.", {"contains": "OK"})]}
    folder = parse_folder(app_files(sql, {"pinned": {**written, "now": NOW}, "real": written}))
    throwaways = ThrowawayDatabases(postgres, Secrets({}, ""))
    with throwaways.migrated(folder.blueprint) as migrated:
        assert [len(misfits(folder.sets[slug], migrated, throwaways)) for slug in ("pinned", "real")] == [0, 1]
