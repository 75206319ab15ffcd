"""The site, in the tests' own process and on real Postgres. Each test has its own workspace, model and mail server."""

import itertools
import os
import threading
from dataclasses import dataclass
from typing import Any
from unittest import mock

import django
import psycopg
import pytest
from django.conf import settings
from django.contrib.auth import get_user_model
from django.contrib.auth.hashers import make_password
from django.core.management import call_command
from django.db import connections
from psycopg.conninfo import make_conninfo

from tests.support.mail import MailServer
from tests.support.scripted_model import script_the_example
from tests.support.site import Account, Session, TestClientAdapter

_accounts = itertools.count(1)


@dataclass
class Site:
    url: str
    environment: dict
    """With which a command joins this site."""
    workers: Any


@pytest.fixture(scope="session")
def django_site(postgres):
    """Sets Django up, and gives its settings. A thread serves the pages, for browsers and commands."""
    from django.core.handlers.wsgi import WSGIHandler
    from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler

    class Handler(WSGIRequestHandler):
        disable_nagle_algorithm = True

        def log_message(self, *args):
            pass

    with psycopg.connect(postgres, autocommit=True) as platform:
        platform.execute("create database site")
    with ThreadedWSGIServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        environment = {
            "DATABASE_URL": make_conninfo(postgres, dbname="site"),
            "BROKER_URL": "memory://",
            "GREENROOM_URL": url,
            "GREENROOM_SIGNING_KEY": "tests",
            "GREENROOM_ENCRYPTION_KEY": "tests too",
            "GREENROOM_PROXIES": "1",
        }
        with mock.patch.dict(os.environ, environment, DJANGO_SETTINGS_MODULE="blueprint.site.settings"):
            assert not settings.configured, "An earlier test read Django's settings without the `site` fixture."
            # The log is pytest's.
            settings.LOGGING_CONFIG = None
            django.setup()
            from blueprint.store import site_facts

            site_facts.make_table()
            call_command("migrate", verbosity=0, skip_checks=True)
        server.set_app(WSGIHandler())
        threading.Thread(target=server.serve_forever, args=[0.2], daemon=True).start()
        with mock.patch.dict(Session.in_process, {f"{url}/": TestClientAdapter()}):
            yield environment
        server.shutdown()
    connections.close_all()


@pytest.fixture
def mail():
    with MailServer() as server:
        yield server


@pytest.fixture
def site(django_site, model, mail, tmp_path_factory):
    from tests.support.workers import running_workers

    script_the_example(model)
    environment = {
        **django_site,
        **model.environment,
        "GREENROOM_HOME": str(tmp_path_factory.mktemp("home")),
        "EMAIL_URL": mail.url,
        "GREENROOM_HTTP_ALLOW": "127.0.0.1",
        "GREENROOM_SECRET_SMS": "the operator's own",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        with running_workers() as workers:
            yield Site(environment["GREENROOM_URL"], environment, workers)


@pytest.fixture
def new_account(site):
    from blueprint.accounts import access

    def make(role=None, beside=None):
        """The owner of a new workspace, or else someone with a `role` in the workspace of `beside`."""
        email = f"builder{next(_accounts)}@example.com"
        if beside is None:
            return Account(site, access.ensure_account(email))
        user = get_user_model().objects.create(email=email, password=make_password(None))
        access.mark_proven(user)
        return Account(site, beside.member.workspace.members.create(user=user, role=role))

    return make


@pytest.fixture
def api(new_account):
    return new_account()
