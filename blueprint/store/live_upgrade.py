"""Brings live data that the first release stored up to date, and keeps the platform's notes on a live database."""

import dataclasses
import logging
from collections.abc import Mapping

from django.db import transaction

from blueprint.runtime.app import Caller
from blueprint.runtime.errors import CodeError, DatabaseUnavailable, SetupError
from blueprint.runtime.live.live_data import LiveApp
from blueprint.runtime.live.live_migrations import leave_only_values
from blueprint.runtime.live.migration_ledger import Applied
from blueprint.runtime.row_security.revoke_tracking import may_revoke
from blueprint.spec.sql_lexer import split_statements
from blueprint.store.databases import live, throwaway
from blueprint.store.models import App, LiveDatabase, Version
from blueprint.store.user_addresses import lower_stored_addresses

logger = logging.getLogger(__name__)


def upgrade_live_databases() -> None:
    """Called as a site starts. A database that fails is tried again at the next start."""
    for stored in LiveDatabase.objects.filter(is_made=True, format_version=1).select_related("app"):
        try:
            _upgrade(stored.app)
        except (SetupError, CodeError, DatabaseUnavailable) as error:
            logger.warning("Could not upgrade the live data of %s: %s", stored.app.slug, error)


@transaction.atomic
def _upgrade(app: App) -> None:
    app.lock()
    app.refresh_from_db(fields=["published"])
    if app.published is None:
        return
    blueprint = app.published.blueprint
    with live(app.published, LiveApp) as running:
        upgrade_users(app.published, running)
        running.start()
        note_up_to_date(app, running)
        if may_revoke(blueprint.migrations):
            with throwaway(app, blueprint) as fresh:
                revokes = fresh.revokes()
            running.set_revokes(revokes)
    for use in app.closed_uses:
        logger.warning("In %s: %s", app.slug, use)


def upgrade_users(version: Version, running: LiveApp) -> None:
    # First, because an account is itself a row that holds an address.
    lower_stored_addresses(version.app, running)
    add_accounts(version, running)


def add_accounts(version: Version, running: LiveApp) -> None:
    """Row-level security needs a row in `auth.users` for each user, and for each person who is invited."""
    renaming = version.renaming_from_published
    invites = version.app.entry_links.exclude(role="")
    people = [*version.app.users.values_list("role", "email"), *invites.values_list("role", "email")]
    running.add_accounts([Caller(renaming.name("roles", role), email) for role, email in people])


def note_up_to_date(app: App, running: LiveApp) -> None:
    """Also notes which uses of tables its policies close, for builders to be told."""
    app.closed_uses_json = [dataclasses.asdict(use) for use in running.closed_uses()]
    app.save(update_fields=["closed_uses_json"])
    LiveDatabase.objects.filter(app=app).update(format_version=LiveDatabase.FORMAT_VERSION)


def note_applied(app: App, applied: Mapping[str, Applied]) -> None:
    LiveDatabase.objects.filter(app=app).update(applied_json=list(map(dataclasses.asdict, applied.values())))


def reopen_migrations() -> None:
    """Forgets a partly applied migration that has only added enum values, so that its file can be edited again."""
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
    note_applied(app, applied)
