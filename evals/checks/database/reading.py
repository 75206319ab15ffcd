"""A check that names a table or column which the database lacks has no verdict."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from blueprint.common.text import suggest
from blueprint.runtime.app import RunningApp
from blueprint.runtime.errors import CodeError
from blueprint.spec.sql_lexer import split_statements
from evals.checks.evidence import CannotCheck
from evals.spec.models import Case

(_COLUMNS,) = split_statements("""
select case when n.nspname = 'public' then '' else n.nspname || '.' end || c.relname as table_name,
    array(select attname::text from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped) as columns
from pg_class c join pg_namespace n on n.oid = c.relnamespace
where c.relkind in ('r', 'p', 'v', 'm', 'f') and n.nspname not in ('pg_catalog', 'information_schema', '_greenroom')
""")


def tables_to_record(case: Case, app: RunningApp) -> list[str]:
    """The app's tables, and any view or partition that the case's checks name."""
    tables = set(app.table_names)
    named = {_plain(name) for placed in case.checks for name in placed.check.only_changes or ()}
    if not named <= tables:
        with suppress(CodeError):
            tables |= named & _read_columns(app).keys()
    return sorted(tables)


def require_tables(named: Iterable[str], tables: Collection[str]) -> None:
    for name in map(_plain, named):
        if name not in tables:
            raise CannotCheck(f"the database has no table `{name}`. {suggest(name, tables)}")


def require_columns(named: Collection[str], app: RunningApp) -> None:
    """Each is TABLE.COLUMN."""
    if not named:
        return
    try:
        columns = [f"{table}.{name}" for table, names in _read_columns(app).items() for name in names]
    except CodeError as error:
        raise CannotCheck(f"the database's columns could not be read: {error.message}") from error
    for name in map(_plain, named):
        if name not in columns:
            raise CannotCheck(f"the database has no column `{name}`. {suggest(name, columns)}")


def _read_columns(app: RunningApp) -> dict[str, list[str]]:
    with app.reading() as connection:
        return {row["table_name"]: row["columns"] for row in connection.query(_COLUMNS, {})}


def _plain(name: str) -> str:
    return name.replace('"', "").removeprefix("public.")
