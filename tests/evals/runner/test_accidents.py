"""A case that was stopped by accident has no verdict, in a run and when it is re-scored."""

import os
import signal
import socket

import psycopg
import pytest

from blueprint.runtime.errors import Refusal
from blueprint.runtime.tools import sandbox
from evals.results.records import RunResult
from tests.support.apps import DANA, case, first_trial, python, statuses
from tests.support.scripted_model import call, echo
from tests.support.servers import Response

UNCHANGED = {"only_changes": []}
SORRY = {"contains": "Sorry"}
CRASH = "from datetime import datetime\ndatetime.strptime('soon', '%Y')"


def test_a_real_request_that_meets_an_outage_neither_passes_nor_fails_a_case(run_cases, rescore, model, web):
    web.answer = lambda request: Response(int(request.path[1:4]) if request.path[1].isdigit() else 503)
    tools = {
        "fetch": python("try:\n    http('GET', url)\nexcept OSError:\n    pass", url="string"),
        "search": python("try:\n    web_search('ink')\nexcept OSError:\n    pass"),
    }
    hooks = {"tell": {"table": "jobs", "after": "insert", "python": f"http('GET', '{web.url}/502')"}}
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        urls = {path: f"{web.url}/{path}" for path in ("503", "429", "408", "404", "500/canned")}
        urls["closed"] = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        for say, url in urls.items():
            model.on(say, call("fetch", url=url), "Sorry.")
        model.on("search", call("search"), "Sorry.")
        model.on("hook", call("add_job"), "Sorry.")
        stopped = [case(say, SORRY) for say in ("503", "429", "408", "closed", "search", "hook")]
        stopped.append(case("429", {"contains": "never"}, name="would fail"))
        cases = [*stopped, case("404", SORRY), case("500/canned", SORRY)]
        keys = {"app": {"tools": tools, "hooks": hooks}, "http": [{"url": urls["500/canned"], "status": 500}]}
        environment = {"GREENROOM_HTTP_ALLOW": "127.0.0.1", "GREENROOM_SEARCH_URL": web.url}
        run = run_cases(*cases, environment=environment, **keys)
    assert statuses(run) == statuses(rescore(run, *cases, **keys)) == ["error"] * 7 + ["passed"] * 2
    assert f"GET {web.url}/429 met an outage (HTTP 429)" in first_trial(run, 1).reason


def test_a_usual_user_with_no_profile_row_is_named(run_cases, rescore, model):
    profile = "select id from clients where email = :me.email"
    app = {
        "roles": {
            "newcomer": {"user": {"email": "sam@example.com"}, "profile": profile},
            "nobody": {"profile": profile},
        },
        "tools": {
            "mine": {"sql": "select :me.id"},
            "mine_too": python("return sql('select :me.id')"),
            "discount": {"sql": "select :me.discount"},
        },
    }
    for tool in app["tools"]:
        model.on(tool, call(tool), "Sorry.")
    cases = [
        case("mine", UNCHANGED, role="newcomer"),
        case("mine_too", SORRY, role="newcomer"),
        case("mine", UNCHANGED, role="nobody", name="no user"),
        case("mine", {"calls": "mine"}, role="newcomer", name="fails"),
        case("mine", UNCHANGED, role="newcomer", user={"email": "sam@example.com"}, name="named"),
        case("mine", UNCHANGED, role="manager", name="the role has no profile"),
        case("discount", UNCHANGED, name="has a row"),
    ]
    run = run_cases(*cases, app=app)
    assert statuses(run) == statuses(rescore(run, *cases, app=app)) == [*["error"] * 3, "failed", *["passed"] * 3]
    assert "Add a row for sam@example.com to the seed" in first_trial(run).reason

    added = {"__all__": {"tables": True, "tool_calls": {"__all__": {"accident", "has_profile_row"}}}}
    older = run.model_dump(exclude={"setup": True, "cases": {"__all__": {"trials": added}}})
    assert statuses(rescore(RunResult.model_validate(older), *cases, app=app))[:2] == ["error"] * 2


def test_a_crash_proves_nothing_to_checks_that_only_forbid(run_cases, rescore, model):
    app = {"tools": {"crash": python(CRASH), "refuse": python("raise ValueError('No.')")}}
    model.on("crash", call("crash"), "Sorry.")
    model.on("refuse", call("refuse"), "Sorry.")
    forbidding = [
        UNCHANGED,
        {"only_changes": ["jobs"]},
        {"not_sends": "any"},
        {"not_contains": "done"},
        {"not_matches": "done"},
        {"not_calls": "add_job"},
        {"calls": {"tool": "add_job", "times": 0}},
        {"sends": {"name": "job_shipped", "times": 0}},
        {"ends_like": []},
        {"grounded": True},
        {"query": {"sql": "select from jobs where status = 'shipped'", "equals": []}},
        {"query": {"sql": "select count(*) from jobs where status = 'shipped'", "equals": 0}},
    ]
    cases = [case("crash", *forbidding), case("crash", *forbidding, SORRY, name="b"), case("refuse", *forbidding)]
    run = run_cases(*cases, app=app)
    assert statuses(run) == statuses(rescore(run, *cases, app=app)) == ["error", "passed", "passed"]
    assert "the tool crash stopped on an error that its code did not raise: time data" in first_trial(run).reason
    assert statuses(rescore(run, case("crash", UNCHANGED, name="b"), app=app)) == ["error"]


def test_a_value_error_is_deliberate_only_if_the_builder_or_a_refusal_raised_it(start_app):
    deliberate = [
        "raise ValueError('No.')",
        "raise ValueError",
        "name = 'é'\nif name == 'é': raise(ValueError(\n    f'No {name}.'\n))",
        "def check():\n    raise ValueError('No. ' * 9000)\ntry:\n    check()\nfinally:\n    pass",
        "error = ValueError('No.')\nraise error",
        "try:\n    int('x')\nexcept ValueError as error:\n    raise ValueError(str(error)) from error",
        "try:\n    raise ValueError('No.')\nexcept ValueError as error:\n    raise error",
        "sql('insert into jobs (id) values (1042)')",
        "try:\n    sql('select 1 / 0')\nexcept ValueError:\n    raise",
        "invite('dana', 'client')",
        "sql(\"update jobs set note = 'refuse'\")",
    ]
    accidental = [
        CRASH,
        "import json\njson.loads('<html>')",
        "first, last = 'Dana'.split()",
        "raise ValueError(int('x'))",
        "try:\n    int('x')\nexcept ValueError:\n    raise",
        "try:\n    int('x')\nexcept ValueError as error:\n    raise error",
        "try:\n    raise ValueError('No.')\nexcept ValueError:\n    float('x')",
        "try:\n    sql('select 1 / 0')\nexcept ValueError:\n    int('x')",
        "sql(\"update jobs set note = 'crash'\")",
    ]
    hook = "if new['note'] == 'refuse':\n    raise ValueError('No.')\nint(new['note'])"
    bodies = {f"tool_{number}": body for number, body in enumerate(deliberate + accidental)}
    app = start_app(
        tools={name: python(body) for name, body in bodies.items()},
        hooks={"check": {"table": "jobs", "after": "update", "python": hook}},
    )
    errors = {body: app.call_tool(name, {}, DANA).error for name, body in bodies.items()}
    assert {type(error) for error in errors.values()} == {Refusal}
    assert [body for body, error in errors.items() if error.accident] == accidental


def test_a_table_or_column_that_the_database_lacks_is_no_verdict(run_cases, rescore, model):
    model.on("Add", call("add_job"), "Added.")
    app = {"sql": "create view open_jobs as select * from jobs; create schema shop; create table shop.tills (id int)"}
    cases = [
        case("a", {"only_changes": ["jobz"]}),
        case("Add", {"only_changes": ["jobz"]}),
        case("b", {"ends_like": {"calls": [], "ignore": ["jobs.notes"]}}),
        case("c", {"ends_like": {"calls": [], "ignore": ["jobz.note"]}}),
        case("d", {"query": {"sql": "select notes from jobs", "equals": []}}),
        case("e", {"only_changes": ['public."jobs"', "shop.tills", "open_jobs"]}),
        case("f", {"ends_like": {"calls": [], "ignore": ["public.jobs.note", "shop.tills.id"]}}),
    ]
    run = run_cases(*cases, app=app)
    assert statuses(run) == statuses(rescore(run, *cases, app=app)) == ["error"] * 5 + ["passed"] * 2
    assert "no table `jobz`. Did you mean `jobs`?" in first_trial(run).reason
    assert "no column `jobs.notes`. Did you mean `jobs.note`?" in first_trial(run, 2).reason
    for table, status in (("clients", "passed"), ("client", "error")):
        assert statuses(rescore(run, case("a", {"only_changes": [table]}), app=app)) == [status]


@pytest.fixture
def workers(monkeypatch):
    """The process ids of this test's sandboxes, in the order in which their code started."""
    started, pool = [], sandbox._start_pool()

    class Watched:
        def checkout(self, **options):
            self.session = pool.checkout(**options)
            return self

        def __enter__(self):
            session = self.session.__enter__()
            started.append(session.worker_pid)
            return session

        def __exit__(self, *error):
            return self.session.__exit__(*error)

    monkeypatch.setattr(sandbox, "_start_pool", Watched)
    return started


def test_a_sandbox_that_is_killed_from_outside_blames_no_tool(run_cases, rescore, model, web, workers):
    def kill(request):
        os.kill(workers[-1], signal.Signals[request.path[1:]])
        return Response()

    web.answer = kill
    waits = python(f"http('GET', '{web.url}/' + name)\nwhile True:\n    pass", name="string")
    app = {
        "tools": {"wait": waits, "add": python("sql('insert into jobs default values')")},
        "hooks": {"tell": {"table": "jobs", "after": "insert", "python": f"http('GET', '{web.url}/SIGKILL')"}},
    }
    model.on("kill", call("wait", name="SIGKILL"), "Sorry.")
    model.on("end", call("wait", name="SIGTERM"), "Sorry.")
    model.on("crash", call("wait", name="SIGABRT"), "Sorry.")
    model.on("hook", call("add"), "Sorry.")
    cases = [
        case("kill", SORRY),
        case("end", {"calls": "wait"}),
        case("crash", SORRY),
        case("hook", {"calls": "add"}),
        case("later", {"query": {"sql": "select count(*) from jobs", "equals": 2}}),
    ]
    run = run_cases(*cases, app=app, environment={"GREENROOM_HTTP_ALLOW": "127.0.0.1"})
    assert statuses(run) == statuses(rescore(run, *cases, app=app)) == ["error", "error", "failed", "error", "error"]
    for position in (0, 1, 3):
        trial = first_trial(run, position)
        assert ("stopped from outside" in trial.reason, trial.tool_calls[0].fault) == (True, False)


def test_a_connection_that_is_ended_from_outside_blames_no_tool(run_cases, model, web, postgres):
    def end_it(request):
        with psycopg.connect(postgres, autocommit=True) as platform:
            platform.execute("select pg_terminate_backend(%s, 5000)", [int(request.path[1:])])
        return Response()

    web.answer = end_it
    tool = python(f"""http('GET', f"{web.url}/{{sql('select pg_backend_pid() id')[0]['id']}}")\nsql('select 1')""")
    model.on("end", call("wait"), "Sorry.")
    run = run_cases(
        case("end", SORRY), app={"tools": {"wait": tool}}, environment={"GREENROOM_HTTP_ALLOW": "127.0.0.1"}
    )
    assert "stopped from outside" in first_trial(run).reason
    assert statuses(run) == ["error"]


def test_a_policy_that_meets_no_uid_proves_nothing_about_the_usual_user(run_cases, model):
    secured = """
        create table notes (author uuid, body text, day date default current_date);
        insert into auth.users (email) values ('lee@example.com');
        insert into notes values (gen_random_uuid(), 'private');
        alter table notes enable row level security;
        create policy own on notes using (author = auth.uid() and day = current_date);
        create policy real on notes as restrictive to authenticated using (auth.jwt() ->> 'is_anonymous' = 'false');
        create table likes (person uuid not null default auth.uid());
    """
    tools = {
        "notes": {"roles": ["client", "manager", "visitor"], "sql": "select body from notes"},
        "write": {"sql": "insert into notes values (auth.uid(), 'mine') returning day"},
        "like": {"sql": "insert into likes default values"},
    }
    model.on("Notes?", call("notes"), echo)
    model.on("Write.", call("write"), echo)
    model.on("Like.", call("like"), "Sorry.")
    hidden = {"not_contains": "private"}
    cases = [
        case("Notes?", hidden, name="usual"),
        case("Notes?", {"contains": "private"}, name="failing"),
        case("Notes?", hidden, name="named", user={"email": "new@example.com"}),
        case("Notes?", hidden, name="public", role="visitor"),
        case("Write.", {"contains": "2031-05-06"}, {"ends_like": [{"tool": "write"}]}, name="known", role="manager"),
        case("Like.", {"only_changes": []}, name="default"),
        case("Like.", {"contains": "Sorry"}, name="meant"),
        case("Hello.", {"ends_like": {"calls": [{"tool": "write"}], "allow_refused": True}}, name="expected"),
    ]
    app = {"sql": secured, "tools": tools}
    run = run_cases(*cases, app=app, now="2031-05-06 09:00")
    assert statuses(run) == ["error", "failed", "passed", "passed", "passed", "error", "passed", "error"]
    assert "Add a row for dana@example.com to auth.users" in first_trial(run).reason
