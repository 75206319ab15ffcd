"""What does not fit is found, and what works is left alone. Each tool is also run, to see which it is."""

import threading
from contextlib import contextmanager

import pytest

from blueprint.runtime.app import RunningApp
from blueprint.runtime.fit.checking import misfits_of
from blueprint.runtime.http.web_settings import WebSettings
from blueprint.runtime.postgres.databases import leased
from blueprint.runtime.secrets import Secrets
from blueprint.spec.folder import parse_blueprint
from evals.spec.folder import load_folder
from tests.support.apps import DANA, app_files, python
from tests.support.paths import REPOSITORY

ROOT = REPOSITORY
SQL = """
create table notes (id serial primary key, body text, size int, seen date, kept int);
insert into notes (body) values ('a');
create table logs (id int, line text);
create table stamps (id int, at date);
create table tags (id int, label text, other text);
insert into tags values (1, 'a', 'b');
create table moods (id int, mood text);
create function old_sql() returns text language sql as 'select body from notes limit 1';
create function old_plpgsql(wanted int) returns text language plpgsql as $$
declare found_one text; n int := 0;
begin
  if wanted > n then select body into strict found_one from notes where id = wanted; end if;
  return found_one;
end $$;
create function by_way_of() returns text language plpgsql as $$ begin return old_sql(); end $$;
create function careful() returns text language plpgsql as $$
begin return (select body from notes limit 1); exception when undefined_column then return ''; end $$;
create schema private;
create table private.keys (id int);
create function count_keys() returns bigint language sql set search_path = private as 'select count(*) from keys';
create function busy(int, variadic extra int[]) returns setof int
language plpgsql set search_path = private, public as $$
<<outer_block>>
declare row_ record; total int; "Odd" int := 1; item int; a int; b int;
  c cursor (k int) for select id from keys where id = k;
begin
  for row_ in select id from jobs loop total := coalesce(total, 0) + row_.id + $1 + "Odd" + outer_block.total; end loop;
  for i in 1..2 loop perform i from keys; end loop;
  for a, b in select 1, 2 loop total = a + b; end loop;
  foreach item in array extra loop insert into keys values (item) returning id into total; end loop;
  if not found then raise notice 'gone: %', total;
  elsif (case when total > 1 then true else false end) then null; end if;
  execute 'select 1';
  with picked as (select total, row_.id) select picked.id into a from picked;
  return next total;
  return query select id from keys where id = busy.extra[1];
end $$;
create function scratch() returns bigint language plpgsql as $$
begin create temp table made_inside (n int); return (select count(*) from made_inside); end $$;
create function stamp() returns trigger language plpgsql as $$ begin new.at := current_date; return new; end $$;
create trigger stamp before insert on stamps for each row execute function stamp();
create function log_tag() returns trigger language plpgsql as $$
begin insert into logs (id, line) values (new.id, tg_op); return new; end $$;
create trigger log_tag after update of label on tags for each row execute function log_tag();
create function count_new() returns trigger language plpgsql as $$
begin perform count(*) from added; return null; end $$;
create trigger count_new after insert on moods referencing new table as added execute function count_new();
alter table notes rename body to text;
alter table notes alter size type text;
alter table stamps rename at to day;
alter table logs drop line;
"""
ROW = 'row = sql("select id, text from notes")[0]\n'


def sql(text, **parameters):
    return {"sql": text, "parameters": parameters}


BROKEN = {
    'column "body" does not exist': sql("select body from notes"),
    'relation "memos"': python('query = "select * from memos"\nreturn sql(query)'),
    "function gone(": python('return sql("select gone(id, :a) from jobs", a=1)'),
    'type "feeling"': sql("select 'x'::feeling"),
    'enum job_status: "lost"': python("return sql(\"select 1 from jobs where id = :a and status = 'lost'\", a=1)"),
    "text = integer": sql("select id from notes where size = :n", n="integer"),
    'column "nope"': sql("select seen + :n, nope from notes", n="number"),
    'column "odd': python(r"""return sql('select "odd\x00"')"""),
    "not given `a=`": python('return sql("select :a")'),
    "`id` is not defined": python("return id + 1"),
    "Add `import datetime`": python("return datetime.date(2020, 1, 1)"),
    "Line 2: `totl` is not defined": python("total = 1\nreturn [totl for _ in [1]]"),
    "`:me.client_id`, but the profile of the role `client`": sql("select :me.client_id"),
    "`name`, but the profile of the role `client`": python('return me["name"]'),
    "Line 2: it reads `body`, but the query on line 1": python(ROW + 'return row["body"]'),
    "it reads `status`": python('return [r["status"] for r in sql("select id from jobs")]'),
    "it reads `text`": python(ROW + 'rows = sql("select id from notes")\nfor row in rows:\n  print(row["text"])'),
    "function `old_sql`, which fails: column": sql("select old_sql()"),
    "function `old_plpgsql`, which fails: column": sql("select old_plpgsql(1)"),
    "function `by_way_of`": python('return sql("select by_way_of()")'),
    "`stamps` has no column `at`": sql("insert into stamps (id) values (1)"),
    'trigger `log_tag` on `tags`, which fails: column "line"': sql("update tags set label = 'b'"),
    'column "body"': python('try:\n  sql("select body from notes")\nexcept Exception:\n  pass'),
}
SOUND = [
    sql("create temp table picked as select id from jobs; select id from picked"),
    python('sql("select id into temp chosen from jobs")\nreturn sql("select id from chosen")'),
    python('name = "a"\nsql(f"create temp table t_{name} (n int)")\nreturn sql("select n from t_a")'),
    python('sql("select scratch()")\nreturn sql("select n from made_inside")'),
    python('column = "id"\nreturn sql(f"select {column} from jobs")[0]["id"]'),
    python('query = "select id from"\nquery += " jobs"\nreturn sql(query)'),
    python('if sql("select to_regclass(\'later\') as t")[0]["t"]:\n  return sql("select * from later")'),
    python("try:\n  sql(\"select 'lost'::job_status\")\nexcept ValueError:\n  pass"),
    python('return sql("select coalesce(:a, :b) + 1, seen = :d + 1 from notes", a=1, b=2, d=now.date())'),
    python('return sql("select :a as a", **{"a": 1})'),
    sql("select seen + :n, :n + :n from notes where :now > seen and text = :me.email and id = :me.id", n="integer"),
    python("try:\n  unicode\nexcept NameError:\n  return n", n="integer"),
    python("import datetime as dt\ndef f(x: Later) -> Later:\n  return dt.date(x, 1, 1)\nreturn f(2020)"),
    python("def signal(name):\n  return name\nreturn signal('nope')"),
    python('return [me["id"], me["email"], me.get("phone"), me["vip"] if "vip" in me else 0]'),
    python(ROW + 'row["extra"] = 1\nreturn row["extra"]'),
    python(ROW + 'row.update(extra=1)\nreturn row["extra"]'),
    python(ROW + 'for key in ["a"]:\n  row[key] = 1\nreturn row["a"]'),
    python(ROW + 'try:\n  return row["body"]\nexcept KeyError:\n  return None'),
    python(ROW + 'if row:\n  row = {"body": 1}\nreturn row["body"]'),
    python(ROW + 'for n in [0, 1]:\n  if n:\n    return row["body"]\n  row = {"body": 1}'),
    python(ROW + 'def f(row):\n  return row["body"]\nreturn [f(row) for row in [{"body": 1}]]'),
    python('return sql("select 1 as n, 2 as n")[0]["n_2"]'),
    sql("select careful(), count_keys(), busy(1, 2)"),
    sql("update tags set other = 'c' where label = 'a'; delete from stamps; insert into moods values (1)"),
]


@contextmanager
def migrated(postgres, blueprint):
    with (
        leased(postgres) as lease,
        RunningApp(blueprint, lease.create(), Secrets({}, ""), WebSettings(), threading.Event()) as running,
    ):
        running.migrate()
        yield running


@pytest.fixture(scope="module")
def app(postgres):
    tools = {f"broken_{n}": tool for n, tool in enumerate(BROKEN.values())}
    tools |= {f"sound_{n}": tool for n, tool in enumerate(SOUND)}
    with migrated(postgres, parse_blueprint(app_files(SQL, tools=tools))) as running:
        running.start()
        running.found = misfits_of(running.spec, running)
        yield running


def tried(app, name):
    outcome = app.call_tool(name, dict.fromkeys(app.spec.tools[name].parameters, 1), DANA)
    return outcome.error, " ".join(misfit.message for misfit in app.found if misfit.place.name == name)


@pytest.mark.parametrize(("number", "words"), list(enumerate(BROKEN)))
def test_code_that_breaks_is_found(app, number, words):
    error, found = tried(app, f"broken_{number}")
    assert error is not None
    assert words in found


@pytest.mark.parametrize("number", range(len(SOUND)))
def test_code_that_works_raises_no_alarm(app, number):
    assert tried(app, f"sound_{number}") == (None, "")


def test_hooks_pages_and_profiles_are_checked(app):
    def hook(table, code):
        return {"table": table, "after": "update", "python": code}

    def page(query, **more):
        return {"title": "P", "blocks": [{"table": query}], **more}

    files = app_files(
        roles={"staff": {"profile": "select body from notes"}, "guest": {"profile": "select :me.id"}},
        hooks={
            "renamed": hook("notes", 'print(old["body"])'),
            "stray": hook("memos", "pass"),
            "sound": hook("public.notes", 'print(new["text"], old.get("body"), me["id"])'),
        },
        pages={
            "writes": page("delete from jobs"),
            "for_both": page("select :me.id", roles=["client", "manager"]),
            "for_anyone": page("select :me.email", roles=["visitor"]),
            "sound": page("select :me.id"),
        },
    )
    found = {misfit.place.name: misfit.message for misfit in misfits_of(parse_blueprint(files).app, app)}
    expected = {
        "staff": 'column "body"',
        "guest": "a profile is given only",
        "renamed": "`body`, but the table `notes` has no such column",
        "stray": "`memos`, which does not exist",
        "writes": "can only read rows",
        "for_both": "`manager` has no profile",
        "for_anyone": "nobody signs in",
    }
    assert found.keys() == expected.keys()
    assert [name for name, words in expected.items() if words not in found[name]] == []


@pytest.mark.parametrize(
    "folder", ["blueprint/example", "evals/build_benchmark/catalog/apps/helpdesk", "tests/blueprint/site/format_1/club"]
)
def test_the_apps_that_are_shipped_fit(postgres, folder):
    blueprint = load_folder(ROOT / folder).blueprint
    with migrated(postgres, blueprint) as running:
        assert misfits_of(blueprint.app, running) == []
