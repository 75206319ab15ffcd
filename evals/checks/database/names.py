"""Tables and columns that checks name. A name that the database lacks gives no verdict."""

from collections.abc import Collection, Iterable

from blueprint.common.text import suggest
from blueprint.runtime.app import RunningApp
from blueprint.runtime.errors import CodeError
from blueprint.spec.sql_lexer import split_statements
from evals.checks.evidence import CannotCheck

(_COLUMNS,) = split_statements("""
select case when n.nspname = 'public' then '' else n.nspname || '.' end || c.relname as table_name,
    array(select attname::text from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped) as columns
from pg_class c join pg_namespace n on n.oid = c.relnamespace
where c.relkind in ('r', 'p', 'v', 'm', 'f') and n.nspname not in ('pg_catalog', 'information_schema', '_greenroom')
""")


def require_tables(named: Iterable[str], tables: Collection[str]) -> None:
    for name in map(plain_name, named):
        if name not in tables:
            raise CannotCheck(f"the database has no table `{name}`. {suggest(name, tables)}")


def require_columns(named: Collection[str], app: RunningApp) -> None:
    """Each is TABLE.COLUMN."""
    if not named:
        return
    try:
        columns = [f"{table}.{name}" for table, names in read_columns(app).items() for name in names]
    except CodeError as error:
        raise CannotCheck(f"the database's columns could not be read: {error.message}") from error
    for name in map(plain_name, named):
        if name not in columns:
            raise CannotCheck(f"the database has no column `{name}`. {suggest(name, columns)}")


def read_columns(app: RunningApp) -> dict[str, list[str]]:
    with app.reading() as connection:
        return {row["table_name"]: row["columns"] for row in connection.query(_COLUMNS, {})}


def plain_name(name: str) -> str:
    return name.replace('"', "").removeprefix("public.")
