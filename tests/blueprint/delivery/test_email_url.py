import pytest

from blueprint.common.problems import UsageError
from blueprint.delivery.mail import MailServer


@pytest.mark.parametrize(
    ("url", "port", "starts_tls", "is_ssl"),
    [
        ("smtp://mail.example.com:2525", 2525, False, False),
        ("smtp://me%40example.com:p%2Fw@mail.example.com:587", 587, True, False),
        ("smtp://me:pw@127.0.0.1:1025", 1025, False, False),
        ("smtp+tls://mail.example.com", 587, True, False),
        ("smtps://me:pw@mail.example.com", 465, False, True),
        ("smtp://mail.example.com:465/?ssl=True", 465, False, True),
    ],
)
def test_a_password_never_crosses_a_network_in_the_clear(url, port, starts_tls, is_ssl):
    server = MailServer.from_environment({"EMAIL_URL": url})
    assert (server.port, server.use_tls, server.use_ssl) == (port, starts_tls, is_ssl)


@pytest.mark.parametrize("url", ["mail.example.com:25", "http://me:hunter2@example.com:25", "smtp://", "smtp://a:b"])
def test_a_bad_address_is_refused_without_being_repeated(url):
    with pytest.raises(UsageError, match="smtp://HOST:PORT") as refusal:
        MailServer.from_environment({"EMAIL_URL": url})
    assert "hunter2" not in str(refusal.value)
