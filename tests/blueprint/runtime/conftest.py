"""Apps that share a database, since making one costs far more than a tool call."""

import threading
from contextlib import ExitStack

import pytest

from blueprint.runtime.app import RunningApp
from blueprint.runtime.http.web_settings import WebSettings
from blueprint.runtime.postgres.databases import leased
from blueprint.runtime.secrets import Secrets
from blueprint.spec.folder import parse_blueprint
from tests.support.apps import DANA, app_files, python


class SharingApp(RunningApp):
    def call_tool(self, name, sent_args, caller):
        outcome = super().call_tool(name, sent_args, caller)
        assert not outcome.events, "A test that commits a change needs a database of its own: use `start_app`."
        return outcome


@pytest.fixture(scope="module")
def shared_app(postgres):
    """As `start_app`, for calls that commit nothing. A module's apps with the same `sql` share their database."""
    databases = {}
    with leased(postgres) as lease, ExitStack() as stack:

        def start(sql="", environment=None, **parts):
            is_new = sql not in databases
            if is_new:
                databases[sql] = lease.create()
            settings = Secrets.from_environment(environment or {}), WebSettings.from_environment(environment or {})
            app = SharingApp(parse_blueprint(app_files(sql, **parts)), databases[sql], *settings, threading.Event())
            stack.enter_context(app)
            if is_new:
                app.migrate()
                app.start()
            else:
                app.resume()
            return app

        yield start


@pytest.fixture
def try_tool(shared_app):
    """As `run_tool`, for a call that commits nothing."""

    def run(tool, args=None, **options):
        with shared_app(tools={"it": python(tool) if isinstance(tool, str) else tool}, **options) as app:
            return app.call_tool("it", args, DANA)

    return run
