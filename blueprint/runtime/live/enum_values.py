"""New enum values on live data. Postgres lets nothing use one until it is committed.

So they are committed first, by themselves, and the migrations then share one transaction as usual. If that fails, only
the unused values stay, and adding them again does nothing.
"""

import dataclasses
import re
from collections.abc import Sequence

import psycopg

from blueprint.runtime import limits
from blueprint.runtime.errors import CodeError
from blueprint.runtime.schema.migrator import Migrator
from blueprint.spec.sql_lexer import Statement, code_only

_TYPE = r'(?:(?:"[^"]+"|\w+) \. )?("[^"]+"|\w+)'
_ADDITION = re.compile(rf"(alter type {_TYPE} add value )(?:if not exists )?(?=\S*?['$](.*?)['$])", re.I)


def adds_a_value(statement: Statement) -> bool:
    return _addition(statement) is not None


def repeatable(statement: Statement) -> Statement:
    addition = _addition(statement)
    if addition is None:
        return statement
    return dataclasses.replace(statement, text=f"{addition[1]}if not exists {addition.string[addition.end() :]}")


def is_a_setting(statement: Statement) -> bool:
    return statement.words[:1] == ("set",) or statement.words[:3] == ("select", "pg_catalog", "set_config")


def leave_only_values(statements: Sequence[Statement]) -> bool:
    """Whether a file that got through just these can be taken as not applied at all."""
    return all(adds_a_value(each) or is_a_setting(each) or each.controls_transaction for each in statements)


def commit_new_values(migrator: Migrator, files: Sequence[Sequence[Statement]]) -> None:
    """`files` are the statements that are due. A value that cannot be added this early is left to its migration."""
    statements = [statement for file in files for statement in file]
    additions = [addition for addition in map(_addition, statements) if addition]
    others = [statement.text for statement in statements if not adds_a_value(statement)]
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
                is_setting = is_a_setting(statement) and not statement.controls_transaction
                if (is_early or is_setting) and not _try(migrator, statement) and addition:
                    connection.command("rollback")
                    return
            migrator.end_file()
        connection.command("commit")


def _try(migrator: Migrator, statement: Statement) -> bool:
    """Run it, and say whether to go on. A type that the migrations have yet to make does not stop the others."""
    try:
        migrator.run(repeatable(statement))
    except CodeError as error:
        return isinstance(error.__cause__, psycopg.errors.UndefinedObject | psycopg.errors.InvalidSchemaName)
    return True


def _types_replaced_in(statements: Sequence[Statement]) -> set[str]:
    """The names in statements that drop or rename a type or a value. Before the migrations they mean another."""
    changing = [each for each in statements if each.words[:2] in (("drop", "type"), ("alter", "type"))]
    texts = [code_only(each.text) for each in changing if not adds_a_value(each)]
    replacing = [text for text in texts if re.search(r"(?i)^drop|\brename\b", text)]
    return {word.strip('"').lower() for text in replacing for word in re.findall(r'"[^"]+"|\w+', text)}


def _addition(statement: Statement) -> re.Match[str] | None:
    return _ADDITION.match(code_only(statement.text)) if statement.words[:2] == ("alter", "type") else None
