"""Everything that the builder is shown before a conversation is saved as a case, tried on a throwaway database."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from blueprint.runtime import limits
from blueprint.runtime.app import Caller, RunningApp
from blueprint.runtime.errors import CodeError, DatabaseUnavailable, SetupError
from blueprint.runtime.http.web_settings import CannedAnswer, CannedSearch
from blueprint.runtime.live.row_reading import OutOfTime, RowReader
from blueprint.runtime.schema.catalog import Catalog, read_catalog
from blueprint.spec.models import AppFile
from chat_agent.conversations.touched_rows import MOST_BYTES, MOST_ROWS
from evals.authoring.from_conversation.proposals import propose_checks
from evals.authoring.from_conversation.recorded import MASK, Recorded
from evals.authoring.from_conversation.replay import GeneratedPlaces, Replay, replay
from evals.authoring.from_conversation.seed import without_repeats, write_seed
from evals.checks.base import Check
from evals.checks.evidence import CannotCheck, Evidence
from evals.spec.models import SetSpec

Fill = Callable[[RunningApp], None]
Throwaway = Callable[[Fill, tuple[CannedAnswer, ...], tuple[CannedSearch, ...]], AbstractContextManager[RunningApp]]
"""Opens the app on a throwaway database that `Fill` has seeded. It must make no real web request."""


@dataclass
class CaseReview:
    answers: list[CannedAnswer]
    notes: list[str]
    seed: str = ""
    seed_error: str | None = None
    app_error: str | None = None
    """Nothing could be tried, through no fault of the seed."""
    replay: Replay | None = None
    checks: dict[str, Check] = field(default_factory=dict)
    objections: dict[str, str] = field(default_factory=dict)
    """Why a check did not hold in the replay."""


def review(
    recorded: Recorded, app: AppFile, throwaway: Throwaway, joining: SetSpec, edited_seed: str | None
) -> CaseReview:
    """`joining` is the set that the case would be added to, which is empty if it is new."""
    theirs = {(answer.method, answer.url) for answer in joining.http}
    answers = [answer for answer in recorded.canned_answers() if (answer.method, answer.url) not in theirs]
    result = CaseReview(answers, list(recorded.gaps), edited_seed or "")
    catalog = Catalog({}, {})

    def fill(running: RunningApp) -> None:
        nonlocal catalog
        with running.reading() as connection, connection.guarded():
            catalog = read_catalog(connection)
            if edited_seed is None:
                migrated = RowReader(connection, rows=MOST_ROWS, size=MOST_BYTES, seconds=limits.TOOL_SECONDS)
                result.seed = write_seed(recorded.rows_in(catalog), recorded.first_numbers, catalog, migrated)
        result.seed_error = _try_seeds(running, joining, result.seed)
        if result.seed_error:
            raise SetupError(result.seed_error)

    try:
        with throwaway(fill, (*joining.http, *answers), joining.web_search) as running:
            caller = Caller(recorded.role, recorded.email, recorded.now)
            result.replay = replay(running, recorded, caller)
            evidence = result.replay.evidence
            result.checks = propose_checks(recorded, app, catalog, result.replay.generated, evidence.changes)
            for name, check in result.checks.items():
                objection = _objection(check, evidence)
                if objection:
                    result.objections[name] = objection
    except (SetupError, DatabaseUnavailable, CodeError, OutOfTime) as error:
        result.app_error = None if result.seed_error else str(error)
        result.checks = propose_checks(recorded, app, catalog, GeneratedPlaces())
    if not result.app_error:
        result.notes += _notes(recorded, catalog)
    return result


def _try_seeds(app: RunningApp, joining: SetSpec, seed: str) -> str | None:
    """Run the seeds in the order in which the saved set will. Gives what went wrong."""
    earlier = joining.seed
    has_rows = earlier.sql or earlier.rows
    sql = partial(app.seed_sql, pinned_now=joining.now)
    python = partial(app.seed_python, pinned_now=joining.now)
    together = "These rows do not fit with those that the chosen set already has" if has_rows else "The seed failed"
    advice = " Edit the seed, or choose a new set." if has_rows or earlier.python else ""
    steps: list[tuple[Callable[[Any], None], Any, str]] = [
        (app.seed_rows, earlier.rows, "The chosen set's own seed fails"),
        (sql, earlier.sql, "The chosen set's own seed fails"),
        (sql, without_repeats(seed, earlier.sql or ""), together),
        (python, earlier.python, "With these rows, the chosen set's Python seed fails"),
    ]
    for run, part, problem in steps:
        try:
            if part:
                run(part)
        except CodeError as error:
            line = f" (line {error.line})" if error.line else ""
            return app.secrets.mask_text(f"{problem}{line}: {error.message}{advice}")
    return None


def _objection(check: Check, evidence: Evidence) -> str | None:
    try:
        finding = check.decide(evidence)
    except CannotCheck as error:
        return str(error)
    return None if finding.held else finding.detail


def _notes(recorded: Recorded, catalog: Catalog) -> list[str]:
    gone = {row.table for row in recorded.rows if row.table not in catalog.tables}
    gone |= {f"{table.name}.{name}" for table, row in recorded.rows_in(catalog) for name in row.keys() - table.columns}
    notes = [f"The latest version has no `{name}`, so the seed leaves it out." for name in sorted(gone)]
    if any(MASK in (value or "") for row in recorded.rows for value in row.values.values()):
        notes.append(f"A row held a secret. The seed has `{MASK}` in its place.")
    if any(answer.status is None for answer in recorded.answers):
        notes.append("A web request got no answer. Its canned answer is the error 504.")
    return notes
