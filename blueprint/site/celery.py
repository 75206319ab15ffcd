"""The Celery application, and what a worker does as it starts and stops."""

import os
import threading
from contextlib import ExitStack

from celery import Celery, signals

from blueprint import extensions

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "blueprint.site.settings")
app = Celery("greenroom")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()

stopping = threading.Event()
"""Set when the worker is told to stop, so that tasks can wind up instead of being waited for."""
_held = ExitStack()


@signals.worker_ready.connect
def _become_ready(**_: object) -> None:
    for service in extensions.worker_services:
        _held.enter_context(service())


@signals.worker_shutting_down.connect
def _wind_up(**_: object) -> None:
    stopping.set()


@signals.worker_shutdown.connect
def _let_go(**_: object) -> None:
    _held.close()
