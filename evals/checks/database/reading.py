"""What a target reads of its database on behalf of a case's checks."""

from collections.abc import Iterable
from contextlib import suppress

from blueprint.runtime.app import RunningApp
from blueprint.runtime.changes.vocabulary import Vocabulary
from blueprint.runtime.errors import CodeError
from evals.checks.base import Check
from evals.checks.database.names import plain_name, read_columns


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
