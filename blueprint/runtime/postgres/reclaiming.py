"""Gives back the space of rows that were rolled back. That runs builders' index functions, so needs a watchdog."""

import time
from contextlib import suppress

import psycopg

# The login role owns the database, and so may vacuum its catalogs too, which hold large objects.
_PREPARE = "set role none; set search_path = pg_catalog; set statement_timeout = 0; set lock_timeout = '2s'"
_IS_STILL_THERE = "select from pg_stat_activity where pid = %s"
_LARGE_TABLES = """select oid::regclass::text, pg_stat_get_dead_tuples(oid), pg_stat_get_live_tuples(oid) from pg_class
where relkind in ('r', 'm') and relpersistence <> 't' and not relisshared and pg_total_relation_size(oid) > 2000000
order by pg_total_relation_size(oid) desc"""
_EXIT_POLLS = 100


def reclaim(connection: psycopg.Connection, ended_backend: int, *, is_shared: bool) -> None:
    """Only a rewrite shrinks indexes, but it locks others out, so on shared data it is for mostly dead tables."""
    connection.execute(_PREPARE)
    # Its rows count as dead, and its temporary tables go, only as it exits.
    for _ in range(_EXIT_POLLS):
        if not connection.execute(_IS_STILL_THERE, [ended_backend]).rowcount:
            break
        time.sleep(0.05)
    for table, dead, live in connection.execute(_LARGE_TABLES).fetchall():
        if is_shared and not dead:
            continue
        if dead > live or not is_shared:
            with suppress(psycopg.errors.LockNotAvailable):
                connection.execute(f"vacuum full {table}".encode())
                continue
        with suppress(psycopg.errors.LockNotAvailable):
            connection.execute(f"vacuum {table}".encode())
