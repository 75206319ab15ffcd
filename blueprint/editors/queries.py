"""Has Postgres read newly typed SQL, on a throwaway database and without running it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from blueprint.databases import throwaway
from blueprint.drafts import Field
from blueprint.editors.schema import tables_only
from blueprint.models import App
from blueprint.runtime.app import RunningApp
from blueprint.runtime.errors import DatabaseUnavailable, SetupError
from blueprint.runtime.inspection import objections_to


@dataclass(frozen=True)
class Query:
    field: Field
    sql: str
    only_reads: bool = False


def check_queries(app: App, queries: Sequence[Query]) -> list[str]:
    """Rejects on the form what can never work. Gives warnings of what a later migration may put right."""
    if not queries:
        return []
    with suppress(SetupError, DatabaseUnavailable), throwaway(app, tables_only(app)) as running:
        return [warning for query in queries for warning in _check(running, query)]
    # While the migrations fail, an empty database can still judge the syntax.
    with suppress(SetupError, DatabaseUnavailable), throwaway(app, tables_only(app, ())) as running:
        for query in queries:
            _check(running, query)
    return []


def _check(running: RunningApp, query: Query) -> list[str]:
    warnings = []
    for objection in objections_to(running, query.sql, only_reads=query.only_reads):
        if objection.kind == "name":
            warnings.append(
                f"The SQL will fail until you correct it, or a migration adds what it needs. {objection.message}"
            )
        else:
            query.field.reject(objection.message)
    return warnings
