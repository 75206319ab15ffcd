"""An app's migrated schema is copied from a template only when the copy is as good as migrating again."""

import importlib
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import grimp
import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from blueprint.runtime import limits
from blueprint.runtime.app import RunningApp
from blueprint.runtime.http.web_settings import WebSettings
from blueprint.runtime.postgres.databases import Lease, leased, sweep
from blueprint.runtime.postgres.lease_connection import LeaseConnection
from blueprint.runtime.schema import supabase, template_building, templates
from blueprint.runtime.schema.repeatable import is_repeatable
from blueprint.runtime.schema.template_building import build_template
from blueprint.runtime.schema.templates import database_for, drop_templates_of, evict_templates
from blueprint.runtime.secrets import Secrets
from blueprint.spec.folder import parse_blueprint
from blueprint.spec.sql_lexer import split_statements
from evals.runner.run import run_set
from evals.spec.folder import parse_folder
from evals.targets.agent import AgentTarget
from tests.support.apps import DANA, app_files, case, first_trial
from tests.support.command_line import eventually
from tests.support.scripted_model import call

MORE = """
create extension citext; create schema billing; create role skipped;
create table billing.invoices (id serial primary key, payer citext, made timestamptz default now());
create function billing.total() returns bigint language sql security definer as 'select count(*) from billing.invoices';
create view open_jobs as select * from jobs;
do $$ begin perform lo_create(7); end $$;
"""
BLUEPRINT = parse_blueprint(app_files(MORE))
OWNED = """select pg_describe_object(classid, objid, objsubid) from pg_shdepend
where dbid = (select oid from pg_database where datname = current_database()) and refobjid = current_user::regrole
order by 1"""


def templates_of(postgres, key):
    with LeaseConnection.attach(postgres) as lease_connection:
        return [each.name for each in templates.find_templates(lease_connection, templates._prefix_of(key))]


@pytest.fixture
def key(postgres):
    key = secrets.token_hex()
    yield key
    drop_templates_of(postgres, key)


@pytest.fixture(scope="module")
def cached(postgres):
    key = secrets.token_hex()
    with ThreadPoolExecutor() as pool:
        for building in [pool.submit(build_template, postgres, key, BLUEPRINT) for _ in range(2)]:
            building.result()
    yield key
    drop_templates_of(postgres, key)


@pytest.fixture
def start(postgres):
    with ExitStack() as stack:

        def start(key, blueprint=BLUEPRINT):
            database = database_for(stack.enter_context(leased(postgres)), key, blueprint)
            app = stack.enter_context(
                RunningApp(blueprint, database, Secrets({}, ""), WebSettings(), threading.Event())
            )
            app.migrate()
            app.start()
            return app

        yield start


def test_a_copy_is_like_a_fresh_database_and_another_app_gets_none(cached, start):
    copy, fresh = start(cached), start("another app")
    assert (copy.database.migrated is not None, fresh.database.migrated) == (True, None)
    assert copy.read(OWNED, DANA) == fresh.read(OWNED, DANA)
    assert copy.migration_notes == fresh.migration_notes != []
    assert copy.call_tool("add_job", {}, DANA).result == fresh.call_tool("add_job", {}, DANA).result


def test_copies_share_no_role_and_cannot_reach_the_template_or_each_other(postgres, cached, start):
    ours, theirs = start(cached), start(cached)
    (template,) = templates_of(postgres, cached)
    roles = ours.read("select rolname from pg_roles where pg_has_role(session_user, oid, 'member') order by 1", DANA)
    assert [row["rolname"] for row in roles] == [ours.database.name, ours.database.owner, "pg_database_owner"]
    for other in (template, theirs.database.name):
        with pytest.raises(psycopg.OperationalError, match=r"permission denied|not currently accepting"):
            psycopg.connect(make_conninfo(ours.database.conninfo, dbname=other))
    ours.call_tool("add_job", {}, DANA)
    assert theirs.read("select count(*) from jobs", DANA) == [{"count": 1}]


def test_what_the_schema_depends_on_is_in_its_name():
    others = [app_files(MORE + "select 1;"), app_files(MORE, timezone="Asia/Tokyo")]
    names = {templates.template_name("app", parse_blueprint(files), 15) for files in others}
    names |= {templates.template_name(key, BLUEPRINT, major) for key, major in [("app", 15), ("app", 16), ("b", 15)]}
    assert len(names) == 5
    assert templates.template_name("app", parse_blueprint(app_files(MORE, name="Renamed")), 15) in names


def test_all_the_code_that_makes_a_template_is_in_its_name():
    imports = grimp.build_graph("blueprint", cache_dir=None)
    modules = {template_building.__name__, *imports.find_upstream_modules(template_building.__name__)}
    code = {Path(importlib.import_module(module).__file__) for module in modules}
    stand_ins = set(supabase._SQL.glob("*.sql"))
    assert stand_ins
    assert code | stand_ins <= set(templates.files_that_shape_templates())


def test_a_trial_leaves_a_template_on_which_a_seed_still_fires_no_hook(
    postgres, key, run_environment, model, leftovers
):
    hooks = {"tell": {"table": "jobs", "after": ["insert"], "python": "signal('job_changed')"}}
    cases = {"seed": {"sql": "insert into jobs default values"}, "cases": [case("Add.", {"calls": "add_job"})]}
    folder = parse_folder(app_files(MORE, sets={"set": cases}, hooks=hooks))
    target = AgentTarget(folder.blueprint, folder.sets["set"])
    hosted = replace(run_environment, app_key=key)
    model.on("Add.", call("add_job"), "OK.")
    first = run_set(target, hosted)
    eventually(lambda: not template_building._threads)
    assert templates_of(postgres, key)
    second = run_set(target, hosted)
    assert (second.status, second.notes, leftovers()) == ("passed", first.notes, set())
    assert (len(first_trial(second).outbound), first_trial(second).changes) == (1, first_trial(first).changes)


@pytest.mark.parametrize(
    "sql",
    [
        "insert into billing.invoices default values;",
        "alter default privileges revoke execute on functions from public;",
        "do $$ begin set role none; execute 'alter role session' || '_user set work_mem = 100'; end $$;",
    ],
)
def test_migrations_that_a_copy_would_not_do_justice_leave_no_template(postgres, key, sql):
    build_template(postgres, key, parse_blueprint(app_files(MORE + sql)))
    assert not templates_of(postgres, key)


def test_a_builder_that_dies_leaves_a_draft_that_is_never_used_and_is_swept(postgres, key, monkeypatch):
    def die(draft, name):
        drafts.append(draft.name)
        raise SystemExit

    drafts = []
    monkeypatch.setattr(template_building, "_publish", die)
    monkeypatch.setattr(
        Lease,
        "_close",
        lambda lease: lease.ask("select pg_advisory_unlock(%s)", [int.from_bytes(lease._id, signed=True)]),
    )
    with pytest.raises(SystemExit):
        build_template(postgres, key, BLUEPRINT)
    assert not templates_of(postgres, key)
    sweep(postgres)
    with psycopg.connect(postgres) as admin:
        assert not admin.execute("select from pg_database where datname = any(%s)", [drafts]).rowcount


def test_a_template_that_goes_just_before_it_is_copied_costs_only_time(postgres, key, start, monkeypatch):
    build_template(postgres, key, BLUEPRINT)
    copy = templates.copy_template
    monkeypatch.setattr(templates, "copy_template", lambda *args: drop_templates_of(postgres, key) or copy(*args))
    assert templates_of(postgres, key)
    assert start(key).call_tool("add_job", {}, DANA).error is None
    assert not templates_of(postgres, key)


def test_the_sweep_drops_templates_beyond_an_apps_share_and_idle_ones(postgres, key, monkeypatch):
    # Only this app's: other tests share the server.
    find = templates.find_templates
    monkeypatch.setattr(templates, "find_templates", lambda connection, _: find(connection, templates._prefix_of(key)))
    for number in range(2):
        build_template(postgres, key, parse_blueprint(app_files(f"{MORE} select {number};")))
    newest, _ = templates_of(postgres, key)
    monkeypatch.setattr(limits, "TEMPLATES_OF_AN_APP", 1)
    evict_templates(postgres)
    assert templates_of(postgres, key) == [newest]
    monkeypatch.setattr(limits, "TEMPLATE_IDLE_MINUTES", 0)
    evict_templates(postgres)
    assert not templates_of(postgres, key)


SCHEMA = """create table plain (id int primary key, day date, note text);
create table "Stamped" (id int references plain on update cascade, at timestamptz default now());
create function stamp() returns trigger language plpgsql as $$ begin new.day = current_date; return new; end $$;
"""


@pytest.mark.parametrize(
    "sql",
    [
        "",
        "insert into plain values (1, '2020-01-01', 'Open now, or today'); -- now()",
        "create function note() returns date language sql as 'select current_date';"
        "insert into plain (note) values ('')",
        "select pg_catalog.set_config('search_path', '', false);",
        "create view recent as select * from plain where day > current_date; create index on plain (day);",
        """do $$ begin alter table "Stamped" add foreign key (id) references plain on delete cascade
        on update no action; exception when duplicate_object then null; end $$;""",
        'create trigger t before update on "Stamped" for each row execute function stamp();'
        "insert into plain values (1);",
    ],
)
def test_the_clock_in_a_definition_that_nothing_sets_off_is_harmless(sql):
    assert is_repeatable(list(split_statements(SCHEMA + sql)))


@pytest.mark.parametrize(
    "sql",
    [
        "insert into plain values (1, current_date)",
        "insert into plain values (1, NOW ())",
        "insert into plain values (1, 'Tomorrow')",
        "insert into plain (note) values (gen_random_uuid())",
        "insert into plain (note) values (current_user)",
        'insert into public."Stamped" (id) values (null)',
        'copy "Stamped" (id) from stdin;\n1\n\\.\n',
        "copy plain (id, day) from stdin;\n1\ttoday\n\\.\n",
        "create table t (day date default 'today')",
        "create table t as select random()",
        "create table t (n) as select random()",
        "create function f() returns date language sql as 'select current_date'; alter function f() rename to g;"
        "insert into plain values (1, g())",
        "create materialized view m as select now()",
        "insert into plain values (1); alter table plain add at timestamptz default now()",
        "alter table plain rename to p; insert into p values (1); alter table plain add at timestamptz default now()",
        "insert into plain values (1); alter table plain rename to p; alter table p add at timestamptz default now()",
        'alter table "Stamped" rename to s; insert into s default values',
        "create trigger t before insert on plain for each row execute function stamp(); insert into plain values (1)",
        "create domain d as date default current_date; create table t (n int, day d); insert into t (n) values (1)",
        'create table t (like "Stamped" including all); insert into t default values',
        'create view v as select id from "Stamped"; insert into v values (null)',
        'create procedure p() language sql as $$ insert into "Stamped" default values $$; call p()',
        "do $$ begin execute format('insert into %I default values', 'Stam' || 'ped'); end $$",
        "do $$ begin execute format('create table log_%s ()', to_char(now(), 'YYYY')); end $$",
        "create table t partition of log for values from (current_date) to (maxvalue)",
        "create table c (id int references plain on delete cascade); insert into c values (null); delete from plain;"
        "create trigger t after delete on c for each row execute function stamp()",
    ],
)
def test_migrations_that_read_the_clock_or_roll_dice_are_not_repeatable(sql):
    assert not is_repeatable(list(split_statements(SCHEMA + sql)))
