import threading
from contextlib import ExitStack

import pytest

from blueprint.runtime.app import RunningApp
from blueprint.runtime.http.web_settings import WebSettings
from blueprint.runtime.postgres.databases import leased
from blueprint.runtime.secrets import Secrets
from tests.support.migration_folders import blueprint_of


@pytest.fixture
def load(postgres):
    """Start an app on these migrations: on a new database, or on that of the app `after`."""
    with ExitStack() as stack:
        lease = stack.enter_context(leased(postgres))

        def start(files, kind=RunningApp, after=None, **parts):
            settings = Secrets.from_environment({}), WebSettings.from_environment({}), threading.Event()
            app = kind(blueprint_of(files, **parts), after.database if after else lease.create(), *settings)
            stack.enter_context(app).migrate()
            app.start()
            return app

        yield start
