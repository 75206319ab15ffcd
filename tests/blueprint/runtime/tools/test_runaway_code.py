"""Code that spins, fills the disk or returns too much is stopped as its own fault, and the rest goes on."""

import secrets
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest

from blueprint.runtime import limits
from blueprint.runtime.app import RunningApp
from blueprint.runtime.errors import Cancelled, Fault, Refusal, SetupError
from blueprint.runtime.http.web_settings import WebSettings
from blueprint.runtime.live.live_data import LiveApp, LiveServer
from blueprint.runtime.postgres import disk
from blueprint.runtime.postgres.databases import leased
from blueprint.runtime.secrets import Secrets
from blueprint.spec.folder import parse_blueprint
from tests.support.apps import DANA, app_files, case, first_trial, python, statuses
from tests.support.command_line import eventually
from tests.support.scripted_model import call

pytestmark = pytest.mark.slow
MB = 1_000_000
TABLES = """
create table heap (id serial primary key, filler text); create index on heap (filler);
create table watched (id int);
create function noise() returns bytea language sql as
    $$ select string_agg(sha512(n::text::bytea), '') from generate_series(1, 1000) n $$;
create function fill(count int) returns void language sql as
    $$ insert into heap (filler) select repeat(md5(random()::text), 50) from generate_series(1, count) $$;
"""
FILL = "do $$ begin loop perform fill(500); end loop; end $$"
FILLERS = {
    "table": {"sql": FILL},
    "from_python": python("while True:\n    sql('select fill(500)')"),
    "temporary": {"sql": "create temp table t as select generate_series(1, 1e9), repeat('x', 1500)"},
    "large_objects": {"sql": "do $$ begin loop perform lo_from_bytea(0, noise()); end loop; end $$"},
    "hook": {"sql": "insert into watched values (1)"},
}
FLOODS = {
    "cell": {"sql": "select repeat('x', 6000000)"},
    "notices": {"sql": "do $$ begin loop raise notice '%', repeat('x', 10000); end loop; end $$"},
    "logged_row": {"sql": "insert into jobs (note) values (repeat('x', 2500000))"},
    "argument": python("sql('select length(:x)', x='x' * 2_100_000)"),
    "many_sends": python("while True:\n    signal('job_changed', filler='x' * 900_000)"),
}
TOOLS = {
    **FILLERS,
    **FLOODS,
    "some": {"sql": "select fill(1000)"},
    "sort": {"sql": "select generate_series(1, 1e9) order by 1 desc limit 1 offset 1e8"},
    "complain": {"sql": "do $$ begin raise exception '%', repeat('x', 1000000); end $$"},
    "patient": {"sql": "insert into jobs default values; select pg_advisory_xact_lock(1)"},
    "locked_fill": {"sql": f"select pg_advisory_xact_lock(1); select pg_sleep(0.3); {FILL}"},
    "spin": python("while True:\n    pass"),
    "quick": python("return 1"),
}
HOOKS = {"fills": {"table": "watched", "after": ["insert"], "python": f"sql({FILL!r})"}}


def opened(kind, database, *, sql=TABLES, cancelled=None):
    blueprint = parse_blueprint(app_files(sql, tools=TOOLS, hooks=HOOKS))
    return kind(blueprint, database, Secrets({}, ""), WebSettings(), cancelled or threading.Event())


def size_of(app):
    return app.database.admin.ask("select pg_database_size(%s)", [app.database.name])[0][0]


def fault_of(app, tool):
    error = app.call_tool(tool, {}, DANA).error
    assert isinstance(error, Fault)
    return error.message


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(limits, "GROWTH_BYTES", 4 * MB)
    monkeypatch.setattr(disk, "_MEASURE_SECONDS", 0.05)


@pytest.fixture(scope="module")
def throwaway(postgres):
    with leased(postgres) as lease, pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "SPILL_BYTES", 5 * MB)
        with opened(RunningApp, lease.create()) as app:
            patch.undo()
            app.migrate()
            app.start()
            yield app


@pytest.fixture(scope="module")
def live(postgres):
    server, name = LiveServer(postgres), f"greenroom_live_{secrets.token_hex(8)}"
    server.create(name, "password")
    with opened(LiveApp, server.database(name, "password")) as app:
        app.migrate()
        app.start()
        yield app
    server.drop(name)


@pytest.mark.parametrize(
    ("where", "tool"), [*(("throwaway", tool) for tool in FILLERS), ("live", "table"), ("live", "large_objects")]
)
def test_filling_the_disk_is_a_fault_and_the_space_comes_back(request, where, tool):
    app = request.getfixturevalue(where)
    before = size_of(app)
    assert "wrote too much" in fault_of(app, tool)
    assert size_of(app) < before + 2 * MB
    assert app.call_tool("add_job", {}, DANA).error is None


def test_code_cannot_stop_its_database_being_measured(start_app):
    hide = "do $$ begin set local role none; execute format('revoke connect on database %1$I from %1$I', user); end $$"
    app = start_app(TABLES, tools={"hide": {"sql": hide}, **FILLERS})
    assert app.call_tool("hide", {}, DANA).error is None
    assert "cannot be measured" in fault_of(app, "table")


def test_a_sort_that_spills_too_much_is_a_fault(throwaway):
    assert "temp_file_limit" in fault_of(throwaway, "sort")


def test_on_live_data_a_call_that_only_waited_is_not_blamed(live):
    with opened(LiveApp, live.database) as other, ThreadPoolExecutor() as pool:
        other.resume()
        filling = pool.submit(fault_of, other, "locked_fill")
        holders = (
            "select from pg_locks join pg_database d on d.oid = database where locktype = 'advisory' and datname = %s"
        )
        eventually(lambda: filling.done() or live.database.admin.ask(holders, [live.database.name]))
        assert live.call_tool("patient", {}, DANA).error is None
        assert "wrote too much" in filling.result()


def test_what_another_call_wrote_just_before_it_let_go_is_not_blamed_either(live, monkeypatch):
    def note_and_stop_measuring(growth, reading):
        # So there is a reading while the call waits, and the next is at its commit, when the writer has gone.
        monkeypatch.setattr(disk, "_MEASURE_SECONDS", 600)
        note(growth, reading)
        readings.append(reading)

    readings = []
    note = disk.Growth.note
    monkeypatch.setattr(disk.Growth, "note", note_and_stop_measuring)
    with psycopg.connect(live.database.conninfo) as writer, ThreadPoolExecutor() as pool:
        writer.execute("select pg_advisory_xact_lock(1)")
        waiting = pool.submit(live.call_tool, "patient", {}, DANA)
        eventually(lambda: readings)
        writer.execute("select fill(4000)")
        writer.commit()
        assert waiting.result().error is None
    assert readings[-1].size - readings[0].size > limits.GROWTH_BYTES


def test_a_live_migration_that_fills_the_disk_leaves_nothing(live):
    before = size_of(live)
    files = app_files(TABLES) | {"migrations/3_fill.sql": FILL}
    newer = LiveApp(parse_blueprint(files), live.database, Secrets({}, ""), WebSettings(), threading.Event())
    with newer, pytest.raises(SetupError, match=r"3_fill\.sql.*wrote too much"):
        newer.migrate()
    assert size_of(live) < before + 2 * MB


def test_a_seed_that_fills_the_disk_ends_the_run(run_cases):
    run = run_cases(case("Hi", {"contains": "OK"}), app={"sql": TABLES}, seed={"sql": FILL})
    assert (run.status, "wrote too much" in run.error) == ("error", True)


def test_filling_it_a_little_at_a_time_fails_that_tool_and_not_later_cases(run_cases, model, monkeypatch):
    monkeypatch.setattr(limits, "THROWAWAY_BYTES", 20 * MB)
    monkeypatch.setattr(limits, "GROWTH_BYTES", 100 * MB)
    model.on("Fill.", *[call("some")] * 8, "OK.")
    model.on("Add.", call("add_job"), "OK.")
    run = run_cases(
        case("Fill.", {"contains": "OK"}), case("Add.", {"calls": "add_job"}), app={"sql": TABLES, "tools": TOOLS}
    )
    assert statuses(run) == ["failed", "passed"]
    assert "the database is full" in first_trial(run).error


@pytest.mark.parametrize("tool", FLOODS)
def test_a_huge_value_is_a_fault(throwaway, tool, monkeypatch):
    monkeypatch.setattr(limits, "GROWTH_BYTES", 500 * MB)
    monkeypatch.setattr(limits, "KEPT_BYTES", 5 * MB)
    monkeypatch.setattr(limits, "RECEIVED_BYTES", 5 * MB)
    monkeypatch.setattr(limits, "QUERY_BYTES", 2 * MB)
    assert " bytes" in fault_of(throwaway, tool)
    assert throwaway.call_tool("add_job", {}, DANA).error is None


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux counts what a socket has received.")
def test_a_huge_cell_is_cut_off_before_it_is_read_whole(throwaway, monkeypatch):
    monkeypatch.setattr(limits, "RECEIVED_BYTES", MB)

    def peak():
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])

    Path("/proc/self/clear_refs").write_text("5")
    before = peak()
    with pytest.raises(Fault, match="returned too much"):
        throwaway.read("select repeat(repeat('x', 1000), 150000)", DANA)
    assert peak() - before < 150 * MB


def test_a_long_error_is_cut_short(throwaway):
    error = throwaway.call_tool("complain", {}, DANA).error
    assert (type(error), len(error.message)) == (Refusal, limits.MESSAGE_CHARACTERS)


def test_spinning_sandboxes_do_not_hold_up_another_tool(throwaway):
    cancelled = threading.Event()
    running = "select pid from pg_stat_activity where usename = %s and state = 'idle in transaction'"
    with ExitStack() as stack, ThreadPoolExecutor(4) as pool:
        apps = [stack.enter_context(opened(RunningApp, throwaway.database, cancelled=cancelled)) for _ in range(4)]
        spinning = [pool.submit(app.call_tool, "spin", {}, DANA) for app in apps]
        eventually(lambda: len(throwaway.database.admin.ask(running, [throwaway.database.name])) == 4)
        assert throwaway.call_tool("quick", {}, DANA).result == 1
        assert not any(future.done() for future in spinning)
        cancelled.set()
        assert all(isinstance(future.exception(), Cancelled) for future in spinning)
