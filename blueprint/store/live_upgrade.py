"""Brings the live data of published apps up to the current format, when the site starts."""

import logging

from django.db import transaction

from blueprint.runtime.errors import CodeError, DatabaseUnavailable, SetupError
from blueprint.runtime.live.live_data import LiveApp
from blueprint.runtime.row_security.revoke_tracking import may_revoke
from blueprint.store.databases import live, throwaway
from blueprint.store.live_security import note_closed_uses, people_of
from blueprint.store.models import App, LiveDatabase
from blueprint.store.user_addresses import lower_stored_addresses

logger = logging.getLogger(__name__)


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
        # First, because an account is itself a row that holds an address.
        lower_stored_addresses(app, running)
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
