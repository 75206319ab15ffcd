"""One site for all of these tests: real Postgres, Valkey, worker and web server. Each test has its own workspace."""

import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import django
import psycopg
import pytest
from django.contrib.auth import get_user_model
from django.contrib.auth.hashers import make_password
from playwright.sync_api import expect, sync_playwright
from psycopg.conninfo import make_conninfo

from blueprint.services.valkey import embedded_valkey
from tests.support.command_line import eventually
from tests.support.mail import MailServer
from tests.support.scripted_model import ScriptedModel, script_the_example, verdict
from tests.support.site import Api, running_site

_accounts = itertools.count(1)
expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def site_model():
    with ScriptedModel() as server:
        script_the_example(server)
        yield server


@pytest.fixture
def reset_site_model(site_model):
    site_model.scripts.clear()
    site_model.requests.clear()
    site_model.judge = verdict(True)
    script_the_example(site_model)
    return site_model


@pytest.fixture(scope="session")
def site_mail():
    with MailServer() as server:
        yield server


@pytest.fixture
def mail(site_mail, site):
    from blueprint.delivery.models import Delivery

    eventually(lambda: not Delivery.objects.filter(status__in=("queued", "running")).exists())
    site_mail.received.clear()
    return site_mail


@pytest.fixture(scope="session")
def site(postgres, site_model, site_mail, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with psycopg.connect(postgres, autocommit=True) as platform:
        platform.execute("create database site")
    with embedded_valkey(folder / "valkey", "tests") as broker, pytest.MonkeyPatch.context() as patch:
        environment = {
            "DATABASE_URL": make_conninfo(postgres, dbname="site"),
            "BROKER_URL": broker,
            "GREENROOM_SIGNING_KEY": "tests",
            "GREENROOM_ENCRYPTION_KEY": "tests too",
            "EMAIL_URL": site_mail.url,
            "GREENROOM_PROXIES": "1",
            "GREENROOM_HTTP_ALLOW": "127.0.0.1",
            "GREENROOM_SECRET_SMS": "the operator's own",
            **site_model.environment,
        }
        with running_site(folder, environment) as running:
            running.wait_for_output("The example's sets have run")
            # This process joins the site too, to make accounts and to look behind the pages.
            for name, value in {**environment, "DJANGO_SETTINGS_MODULE": "blueprint.site.settings"}.items():
                patch.setenv(name, value)
            patch.setenv("GREENROOM_URL", running.url)
            patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
            django.setup()
            yield running
            django.db.connections.close_all()


@pytest.fixture(scope="session")
def new_account(site):
    from blueprint.accounts import access

    def make(role=None, beside=None):
        """The owner of a new workspace, or else someone with a `role` in the workspace of `beside`."""
        email = f"builder{next(_accounts)}@example.com"
        if beside:
            user = get_user_model().objects.create(email=email, password=make_password(None))
            access.mark_proven(user)
            member = beside.member.workspace.members.create(user=user, role=role)
        else:
            member = access.ensure_account(email)
        api = Api(site, access.issue_token(member))
        api.member = member
        api.sign_in_link = lambda: site.url + access.issue_sign_in_path(member.user)
        api.page_url = lambda path, app="shop": f"{site.url}/w/{member.workspace.slug}/{app}/{path}"
        api.workspace_url = lambda path: f"{site.url}/workspaces/{member.workspace.slug}/{path}"
        return api

    return make


@pytest.fixture
def api(new_account):
    return new_account()


def chromium(playwright):
    # The shell comes first: it opens a page in less than half the time.
    usual = "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"
    for name in (os.environ.get("GREENROOM_TEST_CHROMIUM", ""), *usual):
        if found := shutil.which(name):
            return found
    if not Path(playwright.chromium.executable_path).exists():
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=False)
    if not Path(playwright.chromium.executable_path).exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "No Chromium: install it, or set GREENROOM_TEST_CHROMIUM."
        )
    return playwright.chromium.executable_path


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium(playwright))


@pytest.fixture
def page(browser, api):
    """Signed in as `api`'s account. A script error, a breach of the security policy or a 500 fails the test."""
    with browser.new_context() as context:
        page, trouble = context.new_page(), []
        page.on("pageerror", trouble.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and trouble.append(line.text))
        page.on("dialog", lambda dialog: trouble.append(dialog.message) or dialog.dismiss())
        page.on("response", lambda response: response.status >= 500 and trouble.append(response.url))
        page.goto(api.sign_in_link())
        yield page
    assert trouble == []
