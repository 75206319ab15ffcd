"""Whose request it is, and the headers on every answer."""

import pytest

from blueprint.site.request_middleware import client_address
from tests.support.site import Session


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
