"""A trial's database is its own, and is gone afterwards."""

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from blueprint.runtime.postgres.databases import Lease, close_to_public, leased, sweep
from blueprint.runtime.postgres.lease_connection import LeaseConnection
from tests.support.apps import DANA, case


def test_it_holds_only_what_the_migrations_made(shared_app):
    tables = "select table_name from information_schema.tables where table_schema = 'public' order by 1"
    assert shared_app().read(tables, DANA) == [{"table_name": "clients"}, {"table_name": "jobs"}]


def test_its_role_can_connect_nowhere_else(postgres):
    with leased(postgres) as ours, leased(postgres) as theirs:
        database = ours.create()
        for other in (
            conninfo_to_dict(postgres)["dbname"],
            "postgres",
            "template1",
            theirs.create().name,
            ours.create().name,
        ):
            with pytest.raises(psycopg.OperationalError, match="permission denied"):
                psycopg.connect(make_conninfo(database.conninfo, dbname=other))


@pytest.mark.parametrize(
    "sql",
    ["set role greenroom", "reset role; create role x", "select pg_read_file('PG_VERSION')", "create extension dblink"],
)
def test_a_tool_has_none_of_the_platforms_rights(try_tool, sql):
    assert "permission denied" in try_tool({"sql": sql}).error.message


def test_runs_do_not_see_each_others_rows(run_cases):
    seed = {"sql": "insert into jobs default values"}
    counted = case("Hi", {"query": {"sql": "select count(*) from jobs", "equals": 2}})
    assert [run_cases(counted, seed=seed, repeat=2).status for _ in range(2)] == ["passed", "passed"]


def test_it_is_dropped_when_the_block_raises_with_a_connection_open(postgres, leftovers):
    def crash():
        with leased(postgres) as lease:
            database = lease.create()
            connection = psycopg.connect(database.conninfo, autocommit=True)
            connection.execute(f"set role none; alter database {database.name} is_template true")
            assert leftovers()
            raise RuntimeError(connection)

    with pytest.raises(RuntimeError):
        crash()
    assert not leftovers()


def test_the_sweep_drops_a_dead_process_s_databases_and_never_a_live_one_s(postgres, leftovers):
    with leased(postgres) as live:
        live.create()
        kept = leftovers()
        dead = Lease(LeaseConnection(postgres), "trial", None)
        dead._open()
        database = dead.create()
        ((backend,),) = dead.ask("select pg_backend_pid()", [])
        live.ask("select pg_terminate_backend(%s, 10000)", [backend])
        # Its own code cannot keep it alive.
        left_running = psycopg.connect(database.conninfo)
        left_running.execute("select pg_advisory_lock(%s)", [int.from_bytes(dead._id, signed=True)])
        assert leftovers() > kept
        sweep(postgres)
        assert leftovers() == kept


def test_someone_else_s_open_database_is_named_and_left_alone(postgres):
    with psycopg.connect(postgres, autocommit=True) as platform:
        platform.execute("create database neighbour")
        try:
            assert close_to_public(postgres) == ["neighbour"]
        finally:
            platform.execute("drop database neighbour")
