"""Migrations that a live database records as partly applied, though all they did was add enum values."""

import dataclasses
import logging

from django.db import transaction

from blueprint.runtime.errors import CodeError, DatabaseUnavailable
from blueprint.runtime.live.enum_values import leave_only_values
from blueprint.runtime.live.live_data import LiveApp
from blueprint.spec.sql_lexer import split_statements
from blueprint.store.databases import live
from blueprint.store.models import App, LiveDatabase

logger = logging.getLogger(__name__)


def reopen_migrations() -> None:
    """Publishing no longer records those, so that the whole file can be edited, renamed or deleted."""
    stuck = LiveDatabase.objects.filter(applied_json__contains=[{"is_whole": False}])
    for stored in stuck.select_related("app"):
        try:
            _reopen(stored.app)
        except (CodeError, DatabaseUnavailable) as error:
            logger.warning("Could not reopen the partly applied migration of %s: %s", stored.app.slug, error)


@transaction.atomic
def _reopen(app: App) -> None:
    app.lock()
    with live(app.latest, LiveApp) as running:
        applied = running.applied_migrations()
        for step in app.latest.blueprint.migrations:
            entry = applied.get(step.file)
            if entry is None or entry.is_whole or not entry.allows(step):
                continue
            if leave_only_values(list(split_statements(step.sql))[: entry.statements]):
                running.forget_migration(step.file)
                del applied[step.file]
    LiveDatabase.objects.filter(app=app).update(applied_json=list(map(dataclasses.asdict, applied.values())))
