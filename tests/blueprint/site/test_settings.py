"""The settings of a site with an https address."""

import os
import subprocess
import sys

import pytest

from tests.support.paths import REPOSITORY

pytestmark = pytest.mark.slow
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
