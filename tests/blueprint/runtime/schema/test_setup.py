"""Migrations and seeds."""

from tests.support.apps import DANA, case, first_trial, statuses

ANY = case("Hi", {"not_sends": "any"})


def test_a_broken_migration_names_its_file_line_and_cause(run_cases, model, leftovers):
    run = run_cases(ANY, app={"sql": "-- more\ncreate table a (\n  id int,\n  at timestmp\n);"})
    assert run.error == 'migrations/2_more.sql:4: The migration failed: type "timestmp" does not exist.'
    assert (run.status, statuses(run), model.requests, leftovers()) == ("error", ["skipped"], [], set())


def test_a_broken_seed_names_its_line_in_the_file(run_cases):
    written = """
        seed:
          sql: |
            insert into jobs default values;
            insert into jobs (id) values (1042);
        cases: [{role: client, say: Hi, expect: [{not_sends: any}]}]
    """
    assert run_cases(written=written).error.startswith(
        "evals/set.yaml:4: The seed's SQL failed on its line 2: duplicate key"
    )
    in_python = run_cases(ANY, seed={"python": "x = 1\nsql('select nope')\n"})
    assert 'The seed\'s Python failed on its line 2: column "nope" does not exist' in in_python.error


def test_a_hook_on_a_missing_table_stops_the_run(run_cases):
    run = run_cases(ANY, app={"hooks": {"h": {"table": "job", "after": ["insert"], "python": "pass"}}})
    assert "Did you mean `jobs`?" in run.error


def test_statements_that_cannot_share_a_transaction(start_app):
    app = start_app("""
        create extension citext;
        alter type job_status add value 'lost';
        update jobs set status = 'lost';
        create index concurrently on jobs (status);
        copy clients (email) from stdin;
        omar@example.com
        \\.
        select set_config('search_path', '', false);
    """)
    assert app.read("select status, (select count(*) from clients) from jobs", DANA) == [{"status": "lost", "count": 2}]


def test_the_seed_runs_once_sql_first_and_fires_no_hooks(run_cases):
    seed = {
        "sql": "create table log (at timestamptz); insert into log values (:now)",
        "python": "for n in range(1100):\n  sql('insert into jobs (id, note) select :n, at from log', n=n + 2000)",
    }
    hooks = {"h": {"table": "jobs", "after": ["insert"], "python": "raise KeyError('fired')"}}
    seeded = {"query": {"sql": "select count(*) from jobs where note like '2027-03-01 09:00%'", "equals": 1100}}
    run = run_cases(case("a", seeded), case("b", seeded), seed=seed, now="2027-03-01 09:00", app={"hooks": hooks})
    assert statuses(run) == ["passed", "passed"]
    assert first_trial(run).changes == []
