"""After a restore, nothing is sent until a builder says so: the site that was backed up may have sent it since."""

import logging

from blueprint.delivery.models import Delivery
from blueprint.delivery.outbox import sending
from blueprint.runtime.errors import CodeError
from blueprint.store.models import App, LiveDatabase

logger = logging.getLogger(__name__)


def hold_waiting_messages() -> None:
    for app in App.objects.filter(published__isnull=False, live_database__is_made=True):
        try:
            with sending(app.latest) as running:
                running.relay()
        except CodeError as error:
            logger.warning("The outbox of %s could not be read: %s", app, error.message)
    LiveDatabase.objects.update(outbox_written_at=None)
    reason = "Held, because the site was restored from a backup. It may have been sent already."
    Delivery.objects.filter(status="waiting").update(status="failed", is_under_way=False, last_error=reason)
