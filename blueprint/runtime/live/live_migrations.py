"""Applies new migrations to a database that holds real rows.

Rows can break a migration that an empty database took, so all of them share one transaction, with the ledger. Only a
statement that Postgres refuses there forces an early commit, and the ledger then says how far the file got.

Postgres lets nothing use a new enum value until it is committed, so those are committed first, by themselves. If the
migrations then fail, only the unused values stay, and adding them again does nothing.
"""

import dataclasses
import re
from collections.abc import Callable, Sequence
from functools import partial

import psycopg

from blueprint.runtime import limits
from blueprint.runtime.errors import CodeError, Fault
from blueprint.runtime.live.migration_ledger import Applied, pending
from blueprint.runtime.postgres.connection import AppConnection
from blueprint.runtime.schema.migrator import Migrator
from blueprint.spec.models import Migration, digest_of_statements
from blueprint.spec.sql_lexer import Statement, code_only, split_statements

_LEDGER = """
create schema if not exists _greenroom;
create table if not exists _greenroom.migrations (
    file text primary key, statements integer not null, digest text not null, is_whole boolean not null
);
"""
_RECORD = """
insert into _greenroom.migrations values (%s, %s, %s, %s) on conflict (file)
do update set statements = excluded.statements, digest = excluded.digest, is_whole = excluded.is_whole
"""
_WRAPPERS = frozenset({"begin", "start", "commit", "end", "set"})
_TYPE = r'(?:(?:"[^"]+"|\w+) \. )?("[^"]+"|\w+)'
_ADDITION = re.compile(rf"(alter type {_TYPE} add value )(?:if not exists )?(?=\S*?['$](.*?)['$])", re.I)


def read_ledger(connection: AppConnection) -> dict[str, Applied]:
    connection.command(_LEDGER)
    return {row[0]: Applied(*row) for row in connection.fetch("select * from _greenroom.migrations")}


def apply_new_migrations(migrator: Migrator, before_commit: Callable[[], None]) -> None:
    connection = migrator.connection
    applied = read_ledger(connection)
    due = pending(applied, migrator.blueprint.migrations)
    try:
        _commit_new_values(migrator, [list(split_statements(migration.sql)) for migration in due])
        connection.command("begin")
        migrator.provide_platform()
        for migration in due:
            entry = applied.get(migration.file)
            with migrator.applying(migration):
                _apply(migrator, migration, entry.statements if entry and migration.runs == "once" else 0)
        before_commit()
        connection.command("commit")
    finally:
        connection.close()


def _apply(migrator: Migrator, migration: Migration, already: int) -> None:
    connection = migrator.connection
    statements = list(split_statements(migration.sql))

    def record(index: int, has_run: bool = False, *, is_whole: bool = False) -> None:
        done = statements[: index + has_run]
        if is_whole or not leave_only_values(done):
            connection.fetch(_RECORD, [migration.file, len(done), digest_of_statements(done), is_whole])

    for index, statement in enumerate(map(_for_a_transaction, statements)):
        if statement.controls_transaction:
            if statement.words[0] not in _WRAPPERS:
                raise Fault(f"{statement.words[0].upper()} cannot be used in a migration.", statement.line)
        elif statement.words[:1] != ("vacuum",) and (index >= already or _is_a_setting(statement)):
            migrator.run_in_transaction(statement, partial(record, index))
    # Deferred constraints are checked here, where a failure can still be put down to this file.
    connection.command("savepoint greenroom; set constraints all immediate; rollback to greenroom; release greenroom")
    migrator.end_file()
    record(len(statements), is_whole=True)


def _for_a_transaction(statement: Statement) -> Statement:
    """An index built without CONCURRENTLY holds up writes for a moment, and in return a failure undoes everything."""
    if statement.words[:1] in (("create",), ("drop",), ("reindex",)) and "concurrently" in statement.words[:4]:
        return dataclasses.replace(statement, text=re.sub(r"(?i)\bconcurrently\b", "", statement.text, count=1))
    addition = _addition(statement)
    if addition:
        # It may have been committed already.
        return dataclasses.replace(statement, text=f"{addition[1]}if not exists {addition.string[addition.end() :]}")
    return statement


def _is_a_setting(statement: Statement) -> bool:
    return statement.words[:1] == ("set",) or statement.words[:3] == ("select", "pg_catalog", "set_config")


def leave_only_values(statements: Sequence[Statement]) -> bool:
    """Whether a file that got through just these can be taken as not applied at all."""
    return all(_addition(each) or _is_a_setting(each) or each.controls_transaction for each in statements)


def _commit_new_values(migrator: Migrator, files: Sequence[Sequence[Statement]]) -> None:
    """`files` are the statements that are due. A value that cannot be added this early is left to its migration."""
    statements = [statement for file in files for statement in file]
    additions = [addition for addition in map(_addition, statements) if addition]
    others = [statement.text for statement in statements if not _addition(statement)]
    if not any(addition[3] in text for addition in additions for text in others):
        return
    connection = migrator.connection
    left_out = _types_replaced_in(statements)
    with connection.limited(limits.SETUP_SECONDS):
        connection.command("begin")
        for file in files:
            for statement in file:
                addition = _addition(statement)
                is_early = addition is not None and addition[2].strip('"').lower() not in left_out
                is_setting = _is_a_setting(statement) and not statement.controls_transaction
                if (is_early or is_setting) and not _try(migrator, statement) and addition:
                    connection.command("rollback")
                    return
            migrator.end_file()
        connection.command("commit")


def _try(migrator: Migrator, statement: Statement) -> bool:
    """Run it, and say whether to go on. A type that the migrations have yet to make does not stop the others."""
    try:
        migrator.run(_for_a_transaction(statement))
    except CodeError as error:
        return isinstance(error.__cause__, psycopg.errors.UndefinedObject | psycopg.errors.InvalidSchemaName)
    return True


def _types_replaced_in(statements: Sequence[Statement]) -> set[str]:
    """The names in statements that drop or rename a type or a value. Before the migrations they mean another."""
    changing = [each for each in statements if each.words[:2] in (("drop", "type"), ("alter", "type"))]
    texts = [code_only(each.text) for each in changing if not _addition(each)]
    replacing = [text for text in texts if re.search(r"(?i)^drop|\brename\b", text)]
    return {word.strip('"').lower() for text in replacing for word in re.findall(r'"[^"]+"|\w+', text)}


def _addition(statement: Statement) -> re.Match[str] | None:
    """None unless the statement adds a value to an enum."""
    return _ADDITION.match(code_only(statement.text)) if statement.words[:2] == ("alter", "type") else None
