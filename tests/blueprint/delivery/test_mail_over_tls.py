import pytest
from django.core.mail import EmailMessage

from blueprint.delivery.errors import NotYet
from blueprint.delivery.mail import MailServer as MailSettings
from blueprint.delivery.mail import hand_over
from tests.support.mail import MailServer, self_signed


@pytest.mark.parametrize(("scheme", "option"), [("smtp+tls", "tls_context"), ("smtps", "ssl_context")])
def test_mail_waits_until_the_servers_certificate_is_trusted(tmp_path, monkeypatch, scheme, option):

    message = EmailMessage("Shipped", "It is on its way.", "shop@example.com", ["dana@example.com"])
    with MailServer(**{option: self_signed(tmp_path / "localhost.pem")}) as mail:
        server = MailSettings.from_environment({"EMAIL_URL": f"{scheme}://localhost:{mail.port}"})
        with pytest.raises(NotYet, match="certificate"):
            hand_over(message, server, 20)
        assert mail.received == []
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "localhost.pem"))
        hand_over(message, server, 20)
        assert [each["Subject"] for each in mail.to("dana@example.com")] == ["Shipped"]


def test_mail_waits_while_the_server_refuses_the_sender_or_relaying():

    message = EmailMessage("Shipped", "It is on its way.", "shop@example.com", ["dana@example.com"])
    with MailServer() as mail:
        server = MailSettings.from_environment({"EMAIL_URL": mail.url})
        mail.answer_to_data = "554 Message rejected: Email address is not verified."
        with pytest.raises(NotYet, match="not verified"):
            hand_over(message, server, 20)
        mail.refusals["dana@example.com"] = "554 5.7.1 Relay access denied"
        with pytest.raises(NotYet, match="Relay access denied"):
            hand_over(message, server, 20)
