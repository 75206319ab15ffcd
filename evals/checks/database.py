"""What checks read of a live database. A table or column that they name and that it lacks gives no verdict."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from blueprint.common.text import suggest
from blueprint.runtime.app import RunningApp
from blueprint.runtime.changes.vocabulary import Vocabulary
from blueprint.runtime.errors import CodeError
from blueprint.spec.sql_lexer import split_statements
from evals.checks.base import Check
from evals.checks.evidence import CannotCheck

(_COLUMNS,) = split_statements("""
select case when n.nspname = 'public' then '' else n.nspname || '.' end || c.relname as table_name,
    array(select attname::text from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped) as columns
from pg_class c join pg_namespace n on n.oid = c.relnamespace
where c.relkind in ('r', 'p', 'v', 'm', 'f') and n.nspname not in ('pg_catalog', 'information_schema', '_greenroom')
""")


def require_known(noun: str, named: Iterable[str], known: Collection[str]) -> None:
    for name in map(plain_name, named):
        if name not in known:
            raise CannotCheck(f"the database has no {noun} `{name}`. {suggest(name, known)}")


def require_columns(named: Collection[str], app: RunningApp) -> None:
    """Each is TABLE.COLUMN."""
    if not named:
        return
    try:
        columns = [f"{table}.{name}" for table, names in read_columns(app).items() for name in names]
    except CodeError as error:
        raise CannotCheck(f"the database's columns could not be read: {error.message}") from error
    require_known("column", named, columns)


def read_columns(app: RunningApp) -> dict[str, list[str]]:
    with app.reading() as connection:
        return {row["table_name"]: row["columns"] for row in connection.query(_COLUMNS, {})}


def plain_name(name: str) -> str:
    return name.replace('"', "").removeprefix("public.")


def vocabulary_for(checks: Iterable[Check], app: RunningApp) -> Vocabulary | None:
    """Reads the database's values now, if a check will need them. If that fails, the check tries again and says why."""
    if any(check.needs_vocabulary for check in checks):
        with suppress(CodeError):
            return app.vocabulary()
    return None


def tables_to_record(checks: Iterable[Check], app: RunningApp) -> list[str]:
    """The app's tables, and any view or partition that the checks name."""
    tables = set(app.table_names)
    named = {plain_name(name) for check in checks for name in check.tables}
    if not named <= tables:
        with suppress(CodeError):
            tables |= named & read_columns(app).keys()
    return sorted(tables)
