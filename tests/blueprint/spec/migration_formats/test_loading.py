"""Other tools' folders on a real server, on which the app's role has no say over roles or databases."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

from blueprint.runtime.app import Caller
from blueprint.runtime.errors import SetupError
from blueprint.runtime.live.live_data import LiveApp
from blueprint.runtime.live.migration_ledger import rewritten_history
from blueprint.runtime.postgres.connecting import connect
from blueprint.runtime.postgres.provisioning import create_empty_roles
from tests.support.apps import DANA, case
from tests.support.migration_folders import blueprint_of

GENERATED = Path(__file__).with_name("generated")
DANAS_ID, OTHER_ID = "00000000-0000-0000-0000-00000000000d", "00000000-0000-0000-0000-00000000000e"
SUPABASE = f"""
    select pg_catalog.set_config('search_path', '', false);
    create extension if not exists "pgsodium" with schema "pgsodium";
    create extension if not exists "pg_stat_statements" with schema "extensions";
    create extension if not exists "uuid-ossp" with schema "extensions";
    create extension moddatetime schema extensions;
    reset search_path;
    create table profiles (id uuid primary key references auth.users, name text);
    create table notes (id uuid default uuid_generate_v4(), author uuid default auth.uid(), at timestamptz);
    create trigger touch before update on notes for each row execute procedure moddatetime (at);
    create trigger hook after insert on notes for each row execute function supabase_functions.http_request('x');
    create function welcome() returns trigger language plpgsql as $$
        begin insert into public.profiles values (new.id, new.raw_user_meta_data ->> 'name'); return new; end $$;
    create trigger welcome after insert on auth.users for each row execute function welcome();
    insert into auth.users (id, email, raw_user_meta_data) values ('{DANAS_ID}', 'Dana@example.com', '{{"name": "D"}}');
    alter table notes enable row level security;
    create policy mine on notes to authenticated, supabase_auth_admin using (author = auth.uid());
    create policy files on storage.objects to anon using ((storage.foldername(name))[1] = auth.uid()::text);
    insert into storage.buckets (id, name, public) values ('avatars', 'avatars', true);
    grant all on notes to anon, authenticated, service_role;
    grant select on table "storage"."s3_multipart_uploads" to "service_role";
    alter publication supabase_realtime add table notes;
    select cron.schedule('tidy', '0 3 * * *', 'delete from notes');
"""


def value(app, sql, caller=DANA):
    ((only,),) = (row.values() for row in app.read(sql, caller))
    return only


def test_prisma_and_drizzle(load):
    prisma = {
        "migration_lock.toml": 'provider = "postgresql"',
        "20270101000000_init/migration.sql": 'CREATE EXTENSION IF NOT EXISTS "citext"; CREATE TABLE "Job" (a CITEXT);',
    }
    assert load(prisma).table_names == ["Job"]
    folder = GENERATED / "drizzle"
    app = load({path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*.*")})
    assert (app.table_names, app.migration_notes) == (["clients", "jobs"], [])


@pytest.mark.parametrize(("dump", "kind"), [("create_clean", {}), ("clean_inserts", {"kind": LiveApp})])
def test_a_dump_keeps_its_rows_triggers_and_policies(load, dump, kind):
    app = load({"dump.sql": (GENERATED / "pg_dump" / f"{dump}.sql").read_text()}, **kind)
    assert app.read("select email, note from jobs join clients on client = clients.id", DANA) == [
        {"email": "zoë@example.com", "note": "it's; a\ttab"}
    ]
    assert value(app, "select count(*) from pg_policy, pg_trigger where tgname = 'logged'") == 1
    for word in ("\\restrict", "`reporting`", "tablespaces", "`pg_stat_statements`", "publications", "FORCE ROW"):
        assert word in " ".join(app.migration_notes)


def test_roles_are_skipped_inside_blocks_too_and_the_rest_of_the_block_runs(load, postgres):
    app = load({"1.sql": """
        set transaction_timeout = 0; set client_encoding = 'LATIN1';
        create schema public; create role app_reader; set role app_reader;
        create schema authorization app_reader;
        do $$ begin
            create table t (a text);
            if not exists (select from pg_roles where rolname = 'app_writer') then create role app_writer; end if;
            grant select on t to app_reader; grant insert on t to app_writer;
            for n in 1..2 loop execute format('grant update on t to %I', 'app_' || n); end loop;
            create policy p on t to app_reader using (true);
            insert into t values ('é');
            execute 'alter table t enable row level security, force row level security';
        end $$;
        drop policy p on t;
        alter table t add b int, owner to app_reader;
        lock table t;
        create table u (id int primary key, parent int references u);
        alter table u disable trigger all; alter table u enable trigger all;
        create index on t (a) tablespace fast;
    """})  # fmt: skip
    assert app.read("select * from t", DANA) == [{"a": "é", "b": None}]
    assert value(app, "select count(*) from pg_roles where rolname in ('app_reader', 'app_writer')") == 0


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("-- migrate:down\ndrop table t;\n-- migrate:up\n\ncreate table t (\nid nope);", '1.sql:6: .*type "nope"'),
        ("drop table missing", 'table "missing" does not exist'),
        ("create extension postgiss", "postgiss.*marks as trusted"),
        ("do $$ begin execute 'create table t (); create role r'; end $$", "permission denied to create role"),
        ("create extension absent; create table t (id uuid default auth.uid(), at absent)", "may need.*`absent`"),
    ],
)
def test_what_would_change_the_tables_is_never_skipped(load, sql, message):
    with pytest.raises(SetupError, match=message):
        load({"1.sql": sql})


def test_supabase_knows_who_is_calling(load):
    roles = {
        "client": {"user": {"email": "dana@example.com"}, "profile": "select * from profiles where id = auth.uid()"},
        "staff": {"user": {"email": "lee@example.com"}, "profile": f"select '{OTHER_ID}'::uuid as id"},
        "visitor": {"public": True},
    }
    tools = {"add": {"sql": "insert into notes default values; update notes set at = null returning author, at"}}
    app = load({"20270101000000_remote_schema.sql": SUPABASE}, roles=roles, tools=tools)
    outcome = app.call_tool("add", {}, DANA)
    assert (outcome.result[0]["author"], str(outcome.me["id"]), outcome.me["name"]) == (DANAS_ID, DANAS_ID, "D")
    assert outcome.result[0]["at"] is not None
    who = "select array[auth.uid()::text, auth.role(), auth.email(), auth.jwt() -> 'user_metadata' ->> 'name']"
    assert value(app, who) == [DANAS_ID, "authenticated", "dana@example.com", "D"]
    assert value(app, who, Caller("staff", "lee@example.com")) == [OTHER_ID, "authenticated", "lee@example.com", None]
    assert value(app, who, Caller("visitor", None)) == [None, "anon", None, None]
    assert value(app, "select count(*) from notes", Caller("visitor", None)) == 1
    shared = "select bool_or(rolcanlogin or pg_has_role(session_user, oid, 'member')) from pg_roles where rolname in "
    assert value(app, shared + "('anon', 'authenticated', 'service_role', 'greenroom_absent')") is False
    for word in ("`pgsodium`", "publications", "never run", "send nothing"):
        assert word in " ".join(app.migration_notes)


def test_an_apps_own_auth_schema_is_not_taken_for_supabases():
    own = "create schema auth; create table auth.users (id int); select 'auth.uid()' from auth.users -- auth.uid()"
    assert blueprint_of({"1.sql": own}).supabase == ()


def test_trials_can_make_a_shared_role_at_once(postgres):
    def make(_):
        with connect(postgres) as admin:
            create_empty_roles(admin, ["raced_for"])

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(make, range(6)))
    with psycopg.connect(postgres) as admin:
        assert admin.execute("select rolcanlogin from pg_roles where rolname = 'raced_for'").fetchall() == [(False,)]
        admin.execute("drop role raced_for")


def test_live_data_gets_flyways_repeatable_files_again_and_no_late_baseline(load):
    files = {"V1__a.sql": "create table log (n serial, a text)", "R__r.sql": "insert into log (a) values ('r1')"}
    first = load(files, LiveApp)
    files |= {
        "V2__b.sql": "insert into log (a) values ('v2')",
        "B2__all.sql": "create table log (n serial, a text)",
        "R__r.sql": "insert into log (a) values ('r2')",
        "afterMigrate.sql": "insert into log (a) values ('after')",
    }
    assert list(rewritten_history(first.applied_migrations(), blueprint_of(files).migrations)) == []
    again = load(files, LiveApp, after=load(files, LiveApp, after=first))
    assert value(again, "select array_agg(a order by n) from log") == ["r1", "v2", "r2", "after"]


def test_on_live_data_an_edit_to_the_way_down_is_no_edit(load):
    text = "-- +goose Up\ncreate table t (id uuid default auth.uid());\n-- +goose Down\ndrop table t;"
    applied = load({"1.sql": text}, LiveApp).applied_migrations()
    for edited, problems in ((text.replace("table t;", "table t cascade;"), 0), (text.replace("(id", "(key"), 1)):
        assert len(list(rewritten_history(applied, blueprint_of({"1.sql": edited}).migrations))) == problems


def test_a_run_lists_what_was_skipped_even_if_it_then_breaks(run_cases):
    run = run_cases(case("Hi", {"not_sends": "any"}), app={"sql": "create role x;\nselect nope"})
    assert run.notes == [
        "Skipped making and changing roles, which belong to the whole server. (migrations/2_more.sql:1)"
    ]
    assert run.error.startswith("migrations/2_more.sql:2: ")


def test_policies_may_use_the_storage_services_functions_or_name_only_anon(load):
    policy = "create policy p on storage.objects using (storage.allow_any_operation(array['object.list']));"
    assert "storage.objects" in load({"1.sql": policy}).table_names
    anon = "create table t (id uuid default uuid_generate_v4()); create policy p on t to anon using (true);"
    assert "t" in load({"1.sql": anon}).table_names
