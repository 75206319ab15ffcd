"""Policies and revokes limit a tool's SQL to what its caller may see and do."""

import psycopg
import pytest

from blueprint.runtime import reach
from blueprint.runtime.app import Caller
from blueprint.runtime.errors import Fault, Refusal
from tests.support.apps import DANA, python

LEE, NOBODY = Caller("manager", "lee@example.com"), Caller("visitor", None)
EVERYONE = ["client", "manager", "visitor"]
DANAS_ID, LEES_ID = "00000000-0000-0000-0000-00000000000a", "00000000-0000-0000-0000-00000000000b"
NOTES = f"""
insert into auth.users (id, email) values ('{DANAS_ID}', 'dana@example.com'), ('{LEES_ID}', 'lee@example.com');
create table notes (id serial primary key, author uuid default auth.uid(), body text, is_public boolean default false);
insert into notes (id, author, body, is_public)
values (101, '{DANAS_ID}', 'hers', false), (102, '{LEES_ID}', 'his', false), (103, '{LEES_ID}', 'open', true);
alter table notes enable row level security;
create policy own on notes to authenticated using (author = (select auth.uid()));
create policy open on notes for select to anon using (is_public);
create policy service on notes to service_role using (true);
"""
ANY_SQL = {
    "run": python("return sql(query)", query="string") | {"roles": EVERYONE},
    "run_as_owner": python("return sql(query)", query="string") | {"as_owner": True},
}


def run(app, query, caller=DANA, tool="run"):
    return app.call_tool(tool, {"query": query}, caller)


def values(app, query, caller=DANA, tool="run"):
    outcome = run(app, query, caller, tool)
    assert outcome.error is None, outcome.error.message
    return [next(iter(row.values())) for row in outcome.result]


def notes_of(outcome):
    return [(note.table, note.effect) for note in outcome.policy_notes]


def test_a_caller_sees_and_changes_only_what_policies_allow(start_app):
    app = start_app(NOTES, tools=ANY_SQL | {"all": {"sql": "select body from notes order by id"}})
    assert app.call_tool("all", {}, DANA).result == [{"body": "hers"}]
    everything = "select body from notes order by id"
    assert values(app, everything, LEE) == ["his", "open"]
    assert values(app, everything, NOBODY) == ["open"]
    assert values(app, everything, tool="run_as_owner") == ["hers", "his", "open"]
    assert len(app.read(everything, DANA)) == 3
    assert values(app, "select count(*) from jobs") == [1]

    assert values(app, "update notes set body = 'changed' returning id") == [101]
    assert values(app, "delete from notes where id = 102 returning id") == []
    added = run(app, "insert into notes (body) values ('new')")
    assert ([event.op for event in added.events], added.policy_notes) == (["insert"], [])
    for forbidden in (f"insert into notes (author) values ('{LEES_ID}')", "truncate notes"):
        outcome = run(app, forbidden)
        assert (type(outcome.error), notes_of(outcome)) == (Refusal, [("notes", "stopped")]), forbidden
    assert type(run(app, "insert into notes (body) values ('x')", NOBODY).error) is Refusal

    for way_out in ("reset role", "set role none", "select set_config('role', 'none', false)"):
        assert values(app, f"{way_out}; select id from notes where id = 102") == []
    for broken in ("select * from _greenroom.changes", "alter table notes disable row level security"):
        error = run(app, broken).error
        assert (type(error), "as_owner" in error.message) == (Fault, True)
    assert values(app, "create temp table scratch as select 1; select * from scratch") == [1]


def test_python_can_handle_a_policys_refusal_and_hooks_and_profiles_see_every_row(start_app):
    tool = f"""
        try:
            sql("insert into notes (author) values ('{LEES_ID}')")
        except ValueError:
            sql("insert into notes (body) values ('mine')")
        return [me["all_notes"], sql("select count(*) from notes")[0]["count"]]
    """
    hook = "signal('job_changed', notes=sql('select count(*) from notes')[0]['count'])"
    app = start_app(
        NOTES + "alter table notes force row level security",
        tools={"it": python(tool)},
        hooks={"count": {"table": "notes", "after": "insert", "python": hook}},
        roles={"client": {"profile": "select count(*) all_notes from notes"}},
    )
    outcome = app.call_tool("it", {}, DANA)
    assert (outcome.result, [sent.args for sent in outcome.outbound]) == ([3, 2], [{"notes": 4}])


def test_views_functions_and_triggers_run_with_the_rights_that_postgres_gives_them(start_app):
    more = """
        create view every_note as select * from notes;
        create view my_notes with (security_invoker) as select n.* from notes n join clients on true;
        create function count_mine() returns bigint language sql as 'select count(*) from notes';
        create function count_all() returns bigint language sql security definer as 'select count(*) from notes';
        create table seen (notes bigint);
        create function note_seen() returns trigger language plpgsql as $$ begin
            if current_user in ('anon') then raise exception 'Sign in first'; end if;
            insert into seen select count(*) from notes; return null;
        end $$;
        create constraint trigger late after insert on jobs initially deferred
            for each row execute function note_seen();
        create table by_role (id int); insert into by_role values (1);
        alter table by_role enable row level security;
        create policy signed_in on by_role using (current_user = 'authenticated');
        create policy files on storage.objects using (owner = auth.uid());
        insert into storage.objects (name) values ('of nobody');
        create event trigger ensure_rls on ddl_command_end execute function rls_auto_enable();
        create table automatic as select null::uuid author;
        create policy own on automatic using (author = auth.uid());
    """
    app = start_app(NOTES + more, tools=ANY_SQL)
    limited = [("notes", "may_hide")]
    for query, count, notes in [
        ("select count(*) from every_note", 3, []),
        ("select count(*) from my_notes", 1, limited),
        ("select count_mine()", 1, limited),
        ("select count_all()", 3, []),
        ("select count(*) from automatic", 0, [("automatic", "may_hide")]),
        ("select count(*) from storage.objects", 0, [("storage.objects", "may_hide")]),
    ]:
        assert (values(app, query), notes_of(run(app, query))) == ([count], notes), query
    assert notes_of(run(app, "insert into jobs default values")) == limited
    assert values(app, "select * from seen") == [1]
    assert run(app, "insert into jobs default values", NOBODY).error.message == "Sign in first"
    assert [values(app, "select count(*) from by_role", caller) for caller in (DANA, NOBODY)] == [[1], [0]]


def test_a_call_says_which_policies_it_met(start_app):
    more = """
        create table closed (id int); create table news (id int, author uuid); create table teams (id int);
        alter table closed enable row level security;
        alter table news enable row level security;
        alter table teams enable row level security;
        create policy anyone on news for select using (true);
        create policy author on news using (author = auth.uid());
        create function is_member() returns boolean language sql security definer as 'select auth.uid() is not null';
        create policy members on teams using (is_member());
    """
    tools = {"peek": {"sql": "select * from closed"}, "audit": {"sql": "select * from closed", "as_owner": True}}
    pages = {"all": {"title": "All", "blocks": [{"table": "select * from closed, news"}]}}
    app, stranger = start_app(NOTES + more, tools=ANY_SQL | tools, pages=pages), Caller("manager", "new@example.com")
    for query, caller, notes, needing_uid in [
        ("select * from closed", DANA, [("closed", "no_policy")], []),
        ("select * from news", stranger, [], []),
        ("delete from news", stranger, [("news", "may_hide")], ["news"]),
        ("select * from teams", stranger, [("teams", "may_hide")], ["teams"]),
        ("select * from teams", NOBODY, [("teams", "may_hide")], []),
        ("insert into notes default values", stranger, [("notes", "stopped")], ["notes"]),
        ("delete from notes", NOBODY, [("notes", "no_policy")], []),
        ("select note as notes from jobs", stranger, [], []),
    ]:
        outcome = run(app, query, caller)
        no_uid = [("auth.users", "no_uid")] * bool(needing_uid)
        assert (notes_of(outcome), outcome.tables_needing_uid) == (notes + no_uid, needing_uid), query
    assert [(use.section, use.name, use.tables, use.limited_tables) for use in app.closed_uses()] == [
        ("tools", "peek", ["closed"], []),
        ("pages", "all", ["closed"], ["news"]),
    ]


def test_a_caller_with_no_uid_is_told_so_from_one_reading_of_the_catalog_until_it_changes(start_app, monkeypatch):
    readings = []
    read = reach.read_definitions
    monkeypatch.setattr(reach, "read_definitions", lambda connection: readings.append(1) or read(connection))
    app = start_app(
        "create view me as select 1 as n from auth.users", tools=ANY_SQL | {"who": {"sql": "select * from me"}}
    )
    stranger = Caller("manager", "new@example.com")
    assert [notes_of(app.call_tool("who", {}, stranger)) for _ in range(3)] == [[], [], []]
    assert len(readings) == 1
    assert run(app, "create or replace view me as select 1 as n where auth.uid() is not null").error is None
    assert notes_of(app.call_tool("who", {}, stranger)) == [("auth.users", "no_uid")]


REVOKES = """
create table salaries (id int); revoke all on salaries from anon, authenticated;
create table orders (id int); revoke delete on table "public"."orders" from "authenticated";
create table again (id int); revoke all on again from anon; grant select on again to anon;
create table people (name text, is_admin boolean); insert into people values ('Dana', false);
revoke update on people from authenticated; grant update (name) on people to authenticated;
create table cards (holder text, "Number" text); revoke select ("Number") on cards from anon;
alter table cards add expires date;
create function pay() returns int language sql as 'select 1'; revoke execute on function pay from anon;
create function ping() returns int language sql as 'select 1'; revoke execute on function ping from public;
create schema private; create table private.keys (id int); revoke all on schema private from anon, authenticated;
create function private.yes() returns boolean language sql as 'select true';
create table guarded as select 1 id; alter table guarded enable row level security;
create policy yes on guarded using (private.yes());
do $$ begin create table in_block (id int); execute 'revoke select on in_block from anon'; end $$;
alter table in_block rename to renamed;
alter default privileges for role postgres in schema public revoke insert on tables from anon;
alter default privileges revoke execute on functions from authenticated;
create table later (id int);
create function later() returns int language sql as 'select 1';
"""


def test_a_caller_may_use_everything_that_no_migration_revokes(start_app):
    app = start_app(REVOKES, tools=ANY_SQL)
    for query, stopped in [
        ("select * from salaries", [DANA, NOBODY]),
        ("insert into orders values (1)", []),
        ("delete from orders", [DANA]),
        ("select * from again", []),
        ("insert into again values (1)", [NOBODY]),
        ("update people set name = 'D'", []),
        ("update people set is_admin = true", [DANA]),
        ("select holder, expires from cards", []),
        ("select * from cards", [NOBODY]),
        ("select pay()", [NOBODY]),
        ("select ping()", []),
        ("select * from private.keys", [DANA, NOBODY]),
        ("select 1 / count(*) from guarded", []),
        ("select * from renamed", [NOBODY]),
        ("insert into later values (1)", [NOBODY]),
        ("select later()", [DANA]),
        ("insert into jobs default values", []),
    ]:
        for caller in (DANA, NOBODY):
            outcome = run(app, query, caller)
            if caller in stopped:
                assert (type(outcome.error), outcome.policy_notes[0].effect) == (Refusal, "revoked"), (query, caller)
            else:
                assert outcome.error is None, (query, caller, outcome.error.message)
    assert values(app, "select count(*) from salaries", tool="run_as_owner") == [0]


def test_a_revoke_alone_limits_callers(start_app):
    app = start_app("revoke usage on schema public from anon", tools=ANY_SQL)
    assert values(app, "select id from jobs") == [1042]
    assert type(run(app, "select id from jobs", NOBODY).error) is Refusal


def test_an_app_with_no_policies_runs_as_its_owner_and_any_app_knows_its_caller(start_app):
    app = start_app(tools=ANY_SQL)
    claims = "current_setting('request.jwt.claims', true)::json"
    for caller, role in ((DANA, "authenticated"), (NOBODY, "anon")):
        (known,) = values(app, f"select {claims}", caller)
        assert (known["email"], known["role"], known["app_role"]) == (caller.email, role, caller.role)
    assert values(app, "select current_user::text") == [app.database.owner]

    securing = f"""alter table clients enable row level security;
        create policy managers on clients using ({claims} ->> 'app_role' = 'manager')"""
    assert run(app, securing).error is None
    assert [values(app, "select count(*) from clients", caller) for caller in (DANA, LEE)] == [[0], [1]]
    assert run(app, "create table made as select 1 id", tool="run_as_owner").error is None
    assert values(app, "select * from made") == [1]


def test_rehearsed_calls_and_copies_of_the_database_run_as_the_caller(start_app):
    app = start_app(NOTES, tools=ANY_SQL)
    (outcome,) = app.rehearse([("run", {"query": "delete from notes"})], LEE, ())
    assert len(outcome.events) == 2
    with type(app)(app.blueprint, app.copy_database(), app.secrets, app._web, app._watchdog.cancelled) as copy:
        copy.resume()
        assert values(copy, "select body from notes") == ["hers"]


def test_no_role_links_two_apps(start_app, postgres):
    one, other = start_app(NOTES, tools=ANY_SQL), start_app(NOTES, tools=ANY_SQL)
    (role,) = values(other, "select current_user::text")
    reachable = "select rolname::text from pg_roles where pg_has_role(session_user, oid, 'member') and oid >= 16384"
    assert not set(values(one, reachable)) & set(values(other, reachable))
    assert not {"anon", "authenticated", "service_role"} & set(values(one, reachable))
    with psycopg.connect(one.database.conninfo) as connection, pytest.raises(psycopg.errors.InsufficientPrivilege):
        connection.execute(f"set role {role}")

    other.close()
    other.database.lease._close()
    with psycopg.connect(postgres) as platform:
        assert not platform.execute("select from pg_roles where rolname = %s", [role]).rowcount
