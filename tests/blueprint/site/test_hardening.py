"""The site as the internet meets it."""

import os
import subprocess
import sys

import pytest

from blueprint.site.request_middleware import client_address
from blueprint.templatetags.ui import markdown
from tests.support.apps import app_files
from tests.support.paths import REPOSITORY
from tests.support.site import Session

_OVER_HTTPS = """
from django.core.management import call_command
from django.test import Client
from blueprint.site.startup import django_site

with django_site(migrate=False):
    call_command("check", deploy=True, fail_level="WARNING")
    client = Client(headers={"host": "greenroom.example"})
    assert client.get("/accounts/login/")["Location"] == "https://greenroom.example/accounts/login/"
    assert client.get("/api/v1/apps").status_code == 401
    page = client.get("/accounts/login/", headers={"x-forwarded-proto": "https"})
    assert page["Strict-Transport-Security"] and page.cookies["greenroom_csrf"]["secure"]
"""


def test_with_an_https_address_and_the_stored_signing_key_the_deployment_checks_pass(site):
    environment = os.environ | {"GREENROOM_URL": "https://greenroom.example", "GREENROOM_SIGNING_KEY": ""}
    done = subprocess.run(
        [sys.executable, "-c", _OVER_HTTPS],
        env=environment,
        cwd=REPOSITORY,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "no issues" in done.stdout) == (0, True), done.stderr


@pytest.mark.parametrize("path", ["accounts/login/", "nowhere", "static/logo.svg", "api/v1/docs", "healthz"])
def test_every_kind_of_response_carries_the_strict_policy(site, path):
    headers = Session().get(f"{site.url}/{path}").headers
    policy = headers["Content-Security-Policy"]
    assert ("script-src 'self';" in policy, "unsafe" in policy) == (True, False)
    assert headers["X-Content-Type-Options"] == "nosniff"


@pytest.mark.parametrize(
    ("forwarded_for", "proxies", "client"),
    [
        ("192.0.2.1", 0, "10.0.0.1"),
        ("192.0.2.9, 192.0.2.1", 1, "192.0.2.1"),
        ("192.0.2.9,192.0.2.1:4711, 10.0.0.2", 2, "192.0.2.1"),
        ("[2001:db8::7]:4711", 1, "2001:db8::"),
        ("::ffff:192.0.2.1", 1, "192.0.2.1"),
        ("192.0.2.1", 2, "10.0.0.1"),
        ("unknown", 1, "10.0.0.1"),
        ("", 1, "10.0.0.1"),
    ],
)
def test_the_clients_address_is_what_the_outermost_trusted_proxy_saw(forwarded_for, proxies, client):
    assert client_address("10.0.0.1", forwarded_for, proxies) == client


def test_a_replys_aligned_table_needs_no_inline_style():

    assert '<td class="align-right">2</td>' in markdown("| a |\n| --: |\n| 2 |")


def test_a_name_stays_text_in_a_downloads_header(api):
    slug = api.push(app_files(name='é"; filename=run.exe\u2028X: y'))["slug"]
    answer = api.session().get(api.page_url("versions/download/", slug))
    assert answer.headers["Content-Disposition"] == "attachment; filename*=utf-8''%C3%A9-filenamerunexe-x-y-v1.zip"
