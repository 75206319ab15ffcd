"""The Celery application, which carries wake-up messages to the workers, and the names of their queues."""

import os
import threading

from celery import Celery, signals

EVALS_QUEUE = "greenroom"
LIVE_QUEUE = "greenroom-live"
"""Real conversations and deliveries have a worker of their own, so that they never wait behind a run."""
QUEUES = {"evals": EVALS_QUEUE, "live": LIVE_QUEUE}
"""By the names that operators know."""

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "blueprint.site.settings")
app = Celery("greenroom")
app.config_from_object("django.conf:settings", namespace="CELERY")

stopping = threading.Event()
"""Set when the worker is told to stop, so that its work can wind up instead of being waited for."""


@signals.setup_logging.connect
def _leave_logging_alone(**_: object) -> None:
    """Celery adds handlers of its own unless something listens to this."""


@signals.worker_shutting_down.connect
def _wind_up(**_: object) -> None:
    stopping.set()
