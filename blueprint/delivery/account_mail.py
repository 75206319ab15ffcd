"""Mail about accounts. It is sent at once, so that whoever asked for it learns if it did not go."""

import logging
from email.utils import formataddr
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.template.loader import render_to_string

from blueprint.common.problems import UsageError
from blueprint.delivery.errors import NotYet, Undeliverable
from blueprint.delivery.mail import hand_over, header_text, mail_server

logger = logging.getLogger(__name__)
_SECONDS = 10


class NotMailed(Exception):
    """The mail did not go. Its words are safe to show to a stranger; the mail server's own go to the log."""


def can_mail() -> bool:
    return mail_server() is not None


def check_sign_up() -> None:
    if settings.SIGN_UP_IS_OPEN and not can_mail():
        raise UsageError("GREENROOM_SIGN_UP=open needs EMAIL_URL, because each new address has to be confirmed.")


def send_account_mail(name: str, to: str, context: dict[str, Any]) -> None:
    server = mail_server()
    if server is None:
        raise NotMailed("This Greenroom has no mail server. Ask whoever runs it for a sign-in link.")
    context = context | {"site": settings.SITE_URL}
    subject, body = (render_to_string(f"account/mail/{name}_{part}.txt", context) for part in ("subject", "body"))
    message = EmailMessage(
        header_text(subject, 200),
        body.strip() + "\n",
        formataddr(("Greenroom", server.sender)),
        [to],
        headers={"Auto-Submitted": "auto-generated"},
    )
    try:
        hand_over(message, server, _SECONDS)
    except (NotYet, Undeliverable) as error:
        logger.warning("Account mail (%s) was not sent. %s", name, error)
        if isinstance(error, Undeliverable):
            raise NotMailed("The mail server refused mail to this address. Check how it is spelled.") from error
        raise NotMailed("The mail server is not taking mail just now. Try again in a few minutes.") from error
