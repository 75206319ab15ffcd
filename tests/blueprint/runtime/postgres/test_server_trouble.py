"""A server with few connections, one that restarts, and a command line that is killed."""

import os
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace

import pytest

from blueprint.runtime import limits
from blueprint.runtime.postgres import connection
from blueprint.runtime.postgres.connecting import NoFreeConnection, connect
from blueprint.runtime.postgres.databases import Lease, sweep
from blueprint.runtime.postgres.lease_connection import LeaseConnection
from blueprint.services import postgres as embedded
from blueprint.services import shared
from evals.runner.run import run_set
from evals.spec.folder import parse_folder
from evals.targets.agent import AgentTarget
from tests.support.apps import app_files, case, statuses
from tests.support.command_line import eventually
from tests.support.forking import start_forked
from tests.support.scripted_model import call

pytestmark = pytest.mark.slow
NAP = {"nap": {"sql": "set local statement_timeout = 0; select pg_sleep(600)"}}
OK = {"contains": "OK"}


class SmallServer:
    """Six connections for ordinary roles, and no setting granted to the platform's."""

    def __init__(self, folder):
        self._folder, self._running = folder, ExitStack()

    def start(self):
        self.url = self._running.enter_context(embedded.embedded_postgres(self._folder, "tests"))

    def stop(self):
        self._running.close()

    def ask(self, query):
        with connect(self.url) as admin:
            return [value for (value,) in admin.execute(query)]

    def napping(self):
        return self.ask("select pid from pg_stat_activity where wait_event = 'PgSleep'")

    def leftovers(self):
        return self.ask("select rolname from pg_roles where rolname ^@ 'greenroom_'")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    port, small = shared.free_port(), SmallServer(tmp_path_factory.mktemp("small"))
    with pytest.MonkeyPatch.context() as patch:

        def start(start=small.start):
            patch.setattr(shared, "free_port", lambda: port)
            patch.setattr(embedded, "_SETTINGS", (*embedded._SETTINGS, "max_connections=9", "fsync=off"))
            patch.setattr(embedded, "_FIRST_START", re.sub("grant set .*\n", "", embedded._FIRST_START))
            start()
            patch.undo()

        small.start = start
        small.start()
        yield small
        small.stop()


@pytest.fixture
def run_on(server, run_environment):
    def run(*cases, tools=None, **keys):
        folder = parse_folder(app_files(sets={"set": {**keys, "cases": list(cases)}}, tools=tools or {}))
        own = replace(run_environment, server_url=server.url)
        return run_set(AgentTarget(folder.blueprint, folder.sets["set"]), own)

    return run


def test_more_trials_than_connections_all_finish(server, run_on, model):
    model.on("Add.", call("add_job"), "OK.")
    added = {"query": {"sql": "select count(*) from jobs", "equals": 2}}
    run = run_on(*(case("Add.", added, name=str(n)) for n in range(2)), database="per_case", repeat=7)
    assert (run.status, run.error, server.leftovers()) == ("passed", None, [])


def test_a_wait_for_a_connection_is_not_a_tools_time_and_ends_in_words(server, run_on, model, monkeypatch):
    monkeypatch.setattr(limits, "CONNECTION_WAIT_SECONDS", 0.6)
    monkeypatch.setattr(limits, "TOOL_SECONDS", 0.5)
    with ExitStack() as held:

        def take_every_connection(request):
            server.ask("select pg_terminate_backend(pid, 5000) from pg_stat_activity where usename ^@ 'greenroom_t'")
            while len(taken) < 5:
                with suppress(NoFreeConnection):
                    taken.append(held.enter_context(connect(server.url)))
            return call("add_job")

        taken = []
        model.on("Add.", take_every_connection, "OK.")
        run = run_on(case("Add.", OK))
    assert (run.status, statuses(run)) == ("error", ["skipped"])
    assert "no free connection" in run.error
    assert not server.leftovers()


@pytest.mark.parametrize(("database", "then"), [("shared", []), ("per_case", [call("add_job")])])
def test_a_restart_while_the_model_thinks_gives_no_verdict(server, run_on, model, then, database):
    def restart(request):
        server.stop()
        server.start()
        if then:
            sweep(server.url)
        return then[0] if then else "OK."

    model.on("Go.", restart, "OK.")
    run = run_on(case("Go.", OK), database=database)
    assert (run.status, statuses(run), server.leftovers()) == ("error", ["skipped"], [])
    assert "stopped or restarted" in run.error


@pytest.mark.parametrize("how", ["restart", "crash"])
def test_a_restart_during_a_tool_call_is_not_the_tools_fault(server, run_on, model, how):
    model.on("Nap.", call("nap"), "OK.")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run_on, case("Hi", OK), case("Nap.", OK), tools=NAP)
        (backend,) = eventually(server.napping)
        if how == "crash":
            os.kill(backend, signal.SIGKILL)
        else:
            server.stop()
            server.start()
        run = running.result()
    assert (run.status, statuses(run)) == ("error", ["passed", "skipped"])
    assert "stopped or restarted" in run.error


def test_the_next_run_drops_what_was_killed_in_the_middle_of_a_tool_call(server, greenroom, app_folder, model):
    model.on("Nap.", call("nap"), "OK.")
    stubborn = {"nap": {"sql": f"set local client_connection_check_interval = 0; {NAP['nap']['sql']}"}}
    folder = app_folder(tools=stubborn, sets={"a": {"cases": [case("Nap.", OK)]}, "b": {"cases": [case("Hi", OK)]}})
    environment = greenroom.environment | {"DATABASE_URL": server.url}
    process = start_forked(["run", folder, "a"], environment)
    try:
        eventually(server.napping)
    finally:
        process.kill()
        process.join()
    assert server.leftovers()
    assert greenroom("run", folder, "b", DATABASE_URL=server.url).returncode == 0
    assert (server.leftovers(), server.napping()) == ([], [])


def test_a_database_whose_drop_was_interrupted_is_swept_with_the_rest(server):
    dead = Lease(LeaseConnection(server.url), "trial", None)
    dead._open()
    first, _ = dead.create(), dead.create()
    # A drop marks the database invalid, and then waits to hear from every backend.
    frozen = dead.ask("select pg_backend_pid()", [])[0][0]
    os.kill(frozen, signal.SIGSTOP)
    try:
        with connect(server.url) as admin, ThreadPoolExecutor() as pool:
            dropping = pool.submit(admin.execute, f"drop database {first.name}")
            eventually(lambda: server.ask("select datname from pg_database where datconnlimit = -2"))
            admin.cancel()
            assert dropping.exception()
    finally:
        os.kill(frozen, signal.SIGCONT)
    server.ask(f"select pg_terminate_backend({frozen}, 5000)")
    sweep(server.url)
    assert not server.leftovers()


def test_a_time_out_while_postgres_is_stalled_is_not_the_tools_fault(server, run_on, model, monkeypatch):
    monkeypatch.setattr(limits, "TOOL_SECONDS", 1)
    monkeypatch.setattr(connection, "_SILENCE_MEANS_STALLED", 0.5)
    lease_connections = "select pid from pg_stat_activity where application_name = 'greenroom_leases'"

    def stall(request):
        (lease_connection,) = server.ask(lease_connections)
        os.kill(lease_connection, signal.SIGSTOP)
        threading.Timer(1.3, os.kill, [lease_connection, signal.SIGCONT]).start()
        return call("nap")

    model.on("Nap.", stall, "OK.")
    run = run_on(case("Nap.", OK), tools=NAP)
    assert (run.status, statuses(run)) == ("error", ["skipped"])
    assert "Postgres did not answer" in run.error
