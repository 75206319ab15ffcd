"""Django, set up once in the tests' process."""

import os
import runpy
from importlib.util import find_spec
from unittest import mock

import django
from django.conf import settings
from django.db import connections

_SETTINGS = "blueprint.site.settings"


def site_environment(database_url, url):
    return {
        "DATABASE_URL": database_url,
        "BROKER_URL": "memory://",
        "GREENROOM_URL": url,
        "GREENROOM_SIGNING_KEY": "tests",
        "GREENROOM_ENCRYPTION_KEY": "tests too",
        "GREENROOM_PROXIES": "1",
    }


def load_django():
    """Lets test modules import models. No database is in reach until a test asks for `site`."""
    environment = site_environment("host=/nowhere dbname=site", "http://127.0.0.1")
    with mock.patch.dict(os.environ, environment, DJANGO_SETTINGS_MODULE=_SETTINGS):
        # The log is pytest's.
        settings.LOGGING_CONFIG = None
        # A message that would go through the broker is a call.
        settings.CELERY_TASK_ALWAYS_EAGER = True
        settings.CACHES["process"]["KEY_FUNCTION"] = "tests.support.shortcuts.key_for_any_app"
        django.setup()


def point_django_at(environment):
    """The database and the address are known only once their servers have started."""
    with mock.patch.dict(os.environ, environment):
        real = runpy.run_path(find_spec(_SETTINGS).origin)
    for name in ("DATABASE_URL", "TRIAL_DATABASE_URL", "SITE_URL", "CSRF_TRUSTED_ORIGINS"):
        setattr(settings, name, real[name])
    connections.settings["default"].update(real["DATABASES"]["default"])
