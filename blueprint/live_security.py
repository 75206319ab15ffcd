"""What row-level security needs on live data: a row in `auth.users` for each user, and a word to the builders."""

import dataclasses
import logging

from django.db import transaction

from blueprint.databases import live, throwaway
from blueprint.models import App, LiveDatabase, Version
from blueprint.runtime.app import Caller
from blueprint.runtime.errors import CodeError, DatabaseUnavailable, SetupError
from blueprint.runtime.live import LiveApp
from blueprint.runtime.row_security.revoke_tracking import may_revoke

logger = logging.getLogger(__name__)


def people_of(version: Version) -> list[Caller]:
    """Its users, and those who are invited, each in the role that this version gives them."""
    app, renaming = version.app, version.renaming_from_published
    invites = app.entry_links.exclude(role="")
    people = [*app.users.values_list("role", "email"), *invites.values_list("role", "email")]
    return [Caller(renaming.name("roles", role), email) for role, email in people]


def note_closed_uses(app: App, running: LiveApp) -> None:
    app.closed_uses_json = [dataclasses.asdict(use) for use in running.closed_uses()]
    app.save(update_fields=["closed_uses_json"])


def upgrade_live_databases() -> None:
    """Brings those of format 1 up to date. One that fails is tried again at the next start."""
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
        running.add_accounts(people_of(app.published))
        running.start()
        note_closed_uses(app, running)
        if may_revoke(blueprint.migrations):
            with throwaway(app, blueprint) as fresh:
                revokes = fresh.revokes()
            running.set_revokes(revokes)
    LiveDatabase.objects.filter(app=app).update(format_version=LiveDatabase.FORMAT_VERSION)
    for use in app.closed_uses:
        logger.warning("In %s: %s", app.slug, use)
