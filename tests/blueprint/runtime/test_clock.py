"""Where `now` is pinned, Postgres's own clock is too."""

import secrets
import threading
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from blueprint.runtime.app import Caller, RunningApp
from blueprint.runtime.clock.clock_sql import rewritten
from blueprint.runtime.clock.pinned_clock import Clock
from blueprint.runtime.errors import Fault
from blueprint.runtime.http.web_settings import WebSettings
from blueprint.runtime.postgres.databases import leased
from blueprint.runtime.schema.template_building import build_template
from blueprint.runtime.schema.templates import database_for, drop_templates_of
from blueprint.runtime.secrets import Secrets
from blueprint.spec.folder import parse_blueprint
from tests.support.apps import DANA, app_files, python

ZONE = ZoneInfo("Asia/Tokyo")
# In UTC it is still the day before.
THEN = datetime(2020, 3, 4, 5, 6, 7, tzinfo=ZONE)
SCHEMA = r"""
alter default privileges revoke execute on functions from public;
create table log (
    id serial, at timestamptz default now(), day date default CURRENT_DATE, ms timestamp(3) default current_timestamp,
    tick timestamptz default clock_timestamp(), touched date, due date check (due >= current_date), age int
);
create function touch() returns trigger language plpgsql set search_path = '' as $$
declare current_time text; begin new.touched := pg_catalog.now(); return new; end $$;
create trigger touch before insert on log for each row execute function touch();
insert into log default values;
create table made (how text, day date);
do $$ begin
    insert into made values ('do', current_date);
    create policy recent on made to nobody_here using (day > now());
    create function nested() returns date language sql as $f$ select current_date $f$;
end $$;
do language plpgsql 'begin insert into made values (''quoted do'', localtimestamp); end';
create view today as select current_date;
create materialized view snapshot as select now()::date;
create function quoted() returns text language sql as 'select ''now() '' || current_date || '' it''''s''';
create function escaped() returns text language sql as E'select \'-- \' || -- note\ncurrent_date';
create function atomic() returns date begin atomic select now(); end;
create function returned(day date default current_date) returns date return day;
create function age(born date) returns text language sql immutable as $$ select 'own' $$;
create table people (born date, label text generated always as (age(born)) stored);
create schema app; create function app.now() returns text return 'own';
create table policed (day date); insert into policed values ('2020-03-04'), ('2020-03-05');
create policy so_far on policed using (day <= current_date);
"""
TOOLS = {
    "run": python("return sql(text)", text="string"),
    "clocks": python("""
        import datetime
        row = sql("insert into log default values returning at, now(), :now as bound")[0]
        return [now, datetime.datetime.now(now.tzinfo), *row.values()]
    """),
}


@contextmanager
def running(postgres, files, start=THEN, key=None):
    blueprint = parse_blueprint(files)
    with leased(postgres) as lease:
        database = database_for(lease, key, blueprint, start and Clock.starting_at(start, ZONE))
        with RunningApp(blueprint, database, Secrets({}, ""), WebSettings(), threading.Event()) as app:
            app.migrate()
            app.start()
            yield app


@pytest.fixture(scope="module")
def app(postgres):
    with running(postgres, app_files(SCHEMA, tools=TOOLS, timezone=ZONE.key)) as app:
        yield app


def attempt(app, sql, now=THEN):
    return app.call_tool("run", {"text": sql}, Caller("client", DANA.email, now))


def rows(app, sql, now=THEN):
    outcome = attempt(app, sql, now)
    assert outcome.error is None
    return outcome.result


@pytest.mark.parametrize(
    ("reading", "start"),
    [
        *((each, "2020-03-04T05:06:07.") for each in ("now()", "NOW ( )", '"now"()', '"pg_catalog" . now/**/()')),
        *((f"{each}_timestamp()", "2020-03-04T05:06:07.") for each in ("transaction", "statement", "clock")),
        ("Current_Timestamp", "2020-03-04T05:06:07."),
        ("current_timestamp (0)", "2020-03-04T05:06:07+09:00"),
        ("localtimestamp", "2020-03-04T05:06:07."),
        ("localtimestamp(0)", "2020-03-04T05:06:07"),
        ("current_date", "2020-03-04"),
        ("current_time(0)", "05:06:07+09:00"),
        ("current_time", "05:06:07."),
        ("localtime", "05:06:07."),
        ("timeofday()", "Wed Mar 04 05:06:07."),
        ("age(timestamp '2019-03-01')", "1 year 3 days"),
        ("age(timestamptz '2019-03-01 00:00+09')", "1 year 3 days"),
        ("pg_catalog.age(make_date(2019, 3, 1))", "1 year 3 days"),
        ("now() at time zone 'UTC'", "2020-03-03T20:06:07."),
        ("* from current_timestamp(0)", "2020-03-04T05:06:07+09:00"),
        ("distinct on (1) now()::date", "2020-03-04"),
    ],
)
def test_each_reading_is_pinned_and_keeps_its_name_and_type(app, reading, start):
    (row,) = rows(app, f"select {reading}")
    assert next(iter(row.values())).startswith(start)
    shape = "select attname, atttypid, atttypmod from pg_attribute where attrelid = 'shape'::regclass and attnum > 0"
    made = f"create temp view shape as select {reading}"
    # SQL that is built at run time is not rewritten.
    assert rows(app, f"{made}; {shape}") == rows(app, f"do $$ begin execute $q${made}$q$; end $$; {shape}")


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select day || ' ' || touched || ' ' || at::date from log where id = 1", "2020-03-04 2020-03-04 2020-03-04"),
        ("select array_agg(day) from made", ["2020-03-04", "2020-03-04"]),
        ('select "current_date" from today', "2020-03-04"),
        ("select now from snapshot", "2020-03-04"),
        ("select array[nested(), atomic(), returned()]", ["2020-03-04"] * 3),
        ("select quoted()", "now() 2020-03-04 it's"),
        ("select escaped()", "-- 2020-03-04"),
        ("insert into log (due) values ('2020-03-05') returning touched", "2020-03-04"),
        ("set local timezone = 'UTC'; select current_date", "2020-03-03"),
        ("select age(date '2000-01-01') || app.now()", "ownown"),
        ("insert into people values ('2000-01-01') returning label", "own"),
        ("select age(timestamp '2001-01-01', timestamp '2000-01-01')", "1 year"),
        ("select age(xmin) >= 0 from made limit 1", True),
        ("select pg_get_expr(polqual, polrelid) ~ '_greenroom_clock' from pg_policy where polname = 'so_far'", True),
    ],
)
def test_what_the_migrations_made_follows_the_clock(app, sql, expected):
    assert [list(row.values()) for row in rows(app, sql)] == [[expected]]


@pytest.mark.parametrize(
    "sql",
    [
        "select 'now()', $$current_date$$, E'\\' now()', \"current_date\", t.current_date, age, now -- now()",
        'select 1 as current_date, x current_time, f(x) localtime, "NOW"(), app.now(), now(1), snow(), age(a, b)',
        "create table age (x int references age (x)); create index on age (x); insert into age (x) values (1)",
        "with a as (select 1), age(x) as (select 1) select from t age(x), (values (1)) age(y), f() as age(z)",
        "create function now() returns int as 'select ''now()'''; drop function if exists f(), age(date)",
        "create trigger t after insert on t execute function now(); grant execute on function f(), now() to x",
        "select age(born => d); do $$ begin raise notice 'now()'; /* current_date */ end $$",
    ],
)
def test_what_only_looks_like_the_clock_is_left_alone(sql):
    assert rewritten(sql) == sql


def test_time_advances_with_each_write_and_all_clocks_of_a_call_agree(app):
    caller = Caller("client", DANA.email, THEN)
    results = [app.call_tool("clocks", {}, caller).result for _ in range(3)]
    assert [len(set(result)) for result in results] == [1, 1, 1]
    rows(app, "insert into log (age) select generate_series(1, 3)")
    log = rows(app, "select at, ms, tick from log order by id")
    for column, ties in (("at", 2), ("ms", 2), ("tick", 0)):
        times = [datetime.fromisoformat(row[column]) for row in log]
        assert (times, len(set(times))) == (sorted(times), len(times) - ties)
    assert rows(app, "select now()") == rows(app, "select now()")


def test_the_fraction_never_rounds_up_to_the_next_second():
    clock = Clock(is_settable=True, writes=10**6)
    assert (clock.set(THEN, is_pinned=True, is_seed=False) - THEN).total_seconds() < 0.5


def test_each_call_has_its_own_time_or_the_real_one(app):
    assert rows(app, "table today", datetime(2031, 1, 2, tzinfo=ZONE)) == [{"current_date": "2031-01-02"}]
    (real,) = rows(app, "select now(), clock_timestamp()", None)
    assert all(abs(datetime.fromisoformat(each) - datetime.now(UTC)).total_seconds() < 600 for each in real.values())


def test_the_second_of_a_repeated_hour_stays_the_second():
    repeated = datetime(2020, 10, 25, 1, 30, fold=1, tzinfo=ZoneInfo("Europe/London"))
    now = Clock(is_settable=True).set(repeated, is_pinned=True, is_seed=False)
    assert now.isoformat() == "2020-10-25T01:30:00.001000+00:00"


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("select current_timestamp(0), now(), now(),\nmissing,\n1", 'column "missing" does not exist'),
        ("select now(),\nage(1.5)", "function age(numeric) does not exist"),
        ("create table t (id int,\ncurrent_time time)", 'syntax error at or near "current_time"'),
    ],
)
def test_an_error_is_in_the_builders_words_and_on_their_line(app, sql, words):
    with pytest.raises(Fault) as raised:
        app.seed_sql(sql, THEN)
    assert (words in raised.value.message, raised.value.line) == (True, 2)


def test_the_stand_ins_are_open_to_every_role_and_are_no_table_of_the_app(app):
    closed = """select proname from pg_proc where pronamespace = '_greenroom_clock'::regnamespace
        and not (has_function_privilege('public', oid, 'execute')
            and has_schema_privilege('public', pronamespace, 'usage'))"""
    assert rows(app, closed) == []
    assert app.table_names == ["clients", "jobs", "log", "made", "people", "policed"]


def test_with_no_pinned_clock_the_database_has_none_of_this(postgres):
    with running(postgres, app_files(SCHEMA, tools=TOOLS), start=None) as app:
        traces = "select to_regnamespace('_greenroom_clock') as a, current_setting('greenroom.now', true) as b"
        assert rows(app, traces, None) == [{"a": None, "b": None}]


def test_supabases_stand_ins_follow_the_clock(postgres):
    sql = """create extension moddatetime;
        create table notes (author uuid references auth.users, at timestamptz); insert into notes default values;
        create trigger t before update on notes for each row execute function moddatetime(at);"""
    with running(postgres, app_files(sql, tools=TOOLS, timezone=ZONE.key)) as app:
        added = rows(app, "insert into auth.users (id) values (gen_random_uuid()) returning created_at::date as day")
        assert added == rows(app, "update notes set author = null returning at::date as day") == [{"day": "2020-03-04"}]


def test_one_template_serves_every_pinned_time_but_no_unpinned_set(postgres):
    key = secrets.token_hex()
    files = app_files("create view today as select current_date; do $$ begin end $$", tools=TOOLS, timezone=ZONE.key)
    with ExitStack() as stack:
        stack.callback(drop_templates_of, postgres, key)
        build_template(postgres, key, parse_blueprint(files), sets_clock=True)
        for start in (THEN, THEN.replace(year=2031), None):
            app = stack.enter_context(running(postgres, files, start, key))
            assert (app.database.migrated is not None) == bool(start)
            assert rows(app, "table today", start) == [{"current_date": str((start or datetime.now(ZONE)).date())}]
