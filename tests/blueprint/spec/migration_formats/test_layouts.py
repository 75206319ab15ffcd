"""Which files run, in what order, and which parts of them. No database is needed."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blueprint.common.problems import InvalidFiles
from blueprint.spec.folder import read_files
from blueprint.spec.migration_formats.drizzle import JOURNAL, journal_files, with_journal_entry
from blueprint.spec.migration_formats.reading import foreseen_notes
from blueprint.spec.migration_formats.sections import shaped_like, split_directions
from blueprint.spec.migration_formats.statements import adapt
from blueprint.spec.sql_lexer import split_statements
from blueprint.web.editors.migration_names import next_migration
from tests.support.migration_folders import blueprint_of

MARKERS = [
    ("-- migrate:up", "-- migrate:down"),
    ("-- migrate:up transaction:false", "--migrate:down  transaction:false"),
    ("-- +goose NO TRANSACTION\n-- +goose Up", "-- +goose Down"),
    ("--+GOOSE   up ", "  --  +Goose\tDOWN"),
    ("-- +migrate Up notransaction", "-- +migrate Down"),
    ("-- Up Migration", "-- Down Migration"),
    ("# --- !Ups", "# --- !Downs"),
]


def journal(*tags, dialect="postgresql"):
    return json.dumps({"dialect": dialect, "entries": [{"idx": n, "when": n, "tag": t} for n, t in enumerate(tags)]})


def order(files):
    return [step.file.removeprefix("migrations/") for step in blueprint_of(files).migrations]


@pytest.mark.parametrize(
    ("run", "never"),
    [
        ("2_a.up.sql 10_b.up.sql", "2_a.down.sql 10_b.DOWN.sql embed.go schema.sql"),
        ("2024-01-01-000000_a/up.sql", "2024-01-01-000000_a/down.sql"),
        ("default/1700000000000_a/up.sql", "default/1700000000000_a/down.sql"),
        ("1_a.sql 2_b_up.sql 3_thumbs_down.sql 4_rollback_prices.sql", "1_a_rollback.sql 2_b_down.sql down/1_a.sql"),
        ("001.do.a.sql sqls/2-b-up.sql", "001.undo.a.sql sqls/2-b-down.sql rollback_2.sql"),
        ("20240129104600_a.sql 20240130_b.sql 20240131140938_c.sql", ""),
        (
            "beforeMigrate.sql V2__a.sql z/V2.1__b.sql V2_2__c.sql a/V10__d.sql R__a.sql R__b.sql afterMigrate.sql",
            "U2__a.sql afterClean.sql V3_misnamed.sql",
        ),
        ("B2__all.sql V3__c.sql", "V1__a.sql V2__b.sql B1__old.sql"),
    ],
)
def test_files_run_in_their_tools_order_and_the_rest_are_noted(run, never):
    files = dict.fromkeys(sorted([*run.split(), *never.split()]), "select 1")
    assert order(files) == run.split()
    assert all(name in " ".join(blueprint_of(files).notes) for name in never.split())


def test_prisma_runs_only_its_own_files_in_text_order():
    names = ["10_b/migration.sql", "2_a/migration.sql", "2_a/down.sql", "2_a/backfill.ts", "scratch.sql"]
    assert order(dict.fromkeys(names, "") | {"migration_lock.toml": 'provider = "postgresql"'}) == names[:2]


def test_drizzle_follows_its_journal_and_so_does_the_editor():
    files = {"0001_b.sql": "", "0001_a.sql": "", "0002_stray.sql": "", "meta/0001_snapshot.json": "{}"}
    assert order(files | {"meta/_journal.json": journal("0001_b", "0001_a")}) == ["0001_b.sql", "0001_a.sql"]
    files = {JOURNAL: journal("a")} | {f"migrations/{name}.sql": "" for name in "abc"}
    for old, new, expected in ((None, "b", "ab"), ("a", "c", "cb"), ("b", None, "c")):
        files = with_journal_entry(files, old and f"migrations/{old}.sql", new and f"migrations/{new}.sql")
        assert journal_files(files) == [f"migrations/{name}.sql" for name in expected]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"1_a.sql": "", "2_fill.go": ""}, "2_fill.go: Only SQL migrations can run"),
        ({"versions/ae10_init.py": ""}, "ae10_init.py: Only SQL migrations can run"),
        ({"1_a/up.yaml": ""}, "up.yaml: Only SQL"),
        ({"1_tables.sql": "", "1_drop_rollback.sql": ""}, "may undo migrations/1_tables.sql"),
        ({"V1__a.sql": "-- ${fine}\nselect\n'${region}'"}, r"V1__a.sql:3: The placeholder `\$\{region\}`"),
        ({"1.sql": "-- +goose Up\n-- +goose ENVSUB ON\nselect ${N}"}, r"1.sql:3: The placeholder `\$\{N\}`"),
        ({"V1__a.sql": "", "V1.0__b.sql": ""}, "has the same version"),
        ({"V1__a.sql": "", "afterEachMigrate.sql": "delete from t"}, "`afterEachMigrate` callback"),
        ({"meta/_journal.json": journal("0000_gone")}, "lists migrations/0000_gone.sql"),
        ({"meta/_journal.json": "<<<<<<< HEAD"}, "_journal.json:1: Drizzle's journal is not valid JSON"),
        ({"meta/_journal.json": journal(dialect="sqlite")}, "are for sqlite"),
        ({"migration_lock.toml": 'provider = "mysql"'}, "are for mysql"),
        ({"sqitch.plan": "", "deploy/a.sql": ""}, "Sqitch's plans are not read"),
        ({"1.sql": "select 1;\n\\i other.sql"}, r"1.sql:2: `\\i` is a psql command"),
        ({"all.sql": "\\connect a\n\\connect b"}, "all.sql:2: This file fills several databases"),
    ],
)
def test_what_cannot_run_is_refused_by_name(files, message):
    with pytest.raises(InvalidFiles, match=message):
        blueprint_of(files)


@pytest.mark.parametrize("name", ["migrations/shop.dump", "migrations/shop.sql", "migrations/shop/toc.dat"])
def test_a_custom_format_dump_is_refused_with_advice(name):
    with pytest.raises(InvalidFiles, match="pg_restore --file"):
        read_files("app", [name], lambda _: b"PGDMP\x01\x0e\x00", ())


@given(st.sampled_from(MARKERS), st.permutations([0, 1]), st.integers(0, 3), st.sampled_from(["\n", "\r\n"]))
def test_only_the_way_up_runs_on_its_own_lines(markers, sections, gap, newline):
    bodies = ["create table t ();\ndo $$ begin\nend $$;", "drop table t; -- it's gone"]
    text = "".join(markers[side] + "\n" * (gap + 1) + bodies[side] + "\n" for side in sections)
    (step,) = blueprint_of({"1.sql": text.replace("\n", newline)}).migrations
    first = text.split("\n").index("create table t ();") + 1
    assert [(found.words[0], found.line) for found in split_statements(step.sql)] == [
        ("create", first),
        ("do", first + 1),
    ]


@pytest.mark.parametrize("end", ["--> statement-breakpoint", "-- +goose StatementEnd"])
def test_a_tools_own_mark_ends_a_statement(end):
    assert len(list(split_statements(split_directions(f"select 1\n{end}\nselect 2")[0]))) == 2


def test_flyways_default_schema_is_public():
    (step,) = blueprint_of({"V1__a.sql": "create table ${flyway:defaultSchema}.t ()"}).migrations
    assert step.sql == "create table public.t ()"


@pytest.mark.parametrize(
    "sql",
    [
        "alter table t rename column owner to owner_id",
        "alter table t rename owner to keeper",
        "alter policy owner to anon",
        "alter table t no force row level security",
        "create user mapping for public server s",
        "create table role (database text)",
        "grant select on database to anon",
        "set role.name = 'x'",
        "set client_encoding = 'UTF8'",
        "create event trigger audit on ddl_command_end execute function f()",
    ],
)
def test_statements_that_only_look_like_skipped_ones_run_as_written(sql):
    (statement,) = split_statements(sql)
    assert (adapt(statement).statement, adapt(statement).note) == (statement, None)


def test_skips_are_foreseen_with_their_lines():
    blueprint = blueprint_of({"1.sql": "create table t ();\n" + "alter table t owner to x;\n" * 7})
    (note,) = foreseen_notes(blueprint)
    assert note.startswith("Skipped changes of owner")
    assert note.endswith("migrations/1.sql:6 and 2 more)")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("V2_1__a.sql R__views.sql afterMigrate.sql", "V2_2__add_notes.sql"),
        ("B5__all.sql", "V6__add_notes.sql"),
        ("R__views.sql", "V1__add_notes.sql"),
        ("7_a/up.sql", "8_add_notes/up.sql"),
        ("7-a-up.sql", "8-add-notes-up.sql"),
    ],
)
def test_a_new_migration_is_named_in_the_folders_style(files, expected):
    assert next_migration([f"migrations/{name}" for name in files.split()], "Add notes") == f"migrations/{expected}"


def test_a_new_migration_gets_the_folders_markers():
    assert shaped_like("-- migrate:up\n", "select 1;") == "-- migrate:up\nselect 1;\n\n-- migrate:down\n"
    assert "-- +goose StatementBegin\ndo $$" in shaped_like("-- +goose Up\n", "do $$ begin end $$;")
    assert shaped_like("select 0;", "select 1;") == "select 1;"


def test_a_lone_down_comment_counts_only_before_a_drop():
    made = "alter table t add a int;\n-- Down Migration\n"
    assert "drop" not in split_directions(made + "alter table t drop a;")[0]
    assert "downvotes" in split_directions(made + "alter table t add downvotes int;")[0]


def test_a_repeatable_flyway_file_is_never_the_way_back():
    assert order({"R__thumbs_down.sql": "select 1", "R__thumbs_up.sql": "select 1"}) == [
        "R__thumbs_down.sql",
        "R__thumbs_up.sql",
    ]
