"""Notifications, invites and sign-in links, by email."""

import json
import os
import smtplib
from contextlib import suppress
from datetime import timedelta
from email.utils import formataddr

from django.conf import settings
from django.core.mail import EmailMessage, get_connection
from django.utils import timezone

from blueprint.common.text import shorten
from blueprint.delivery.errors import NotYet, Undeliverable
from blueprint.delivery.mail_refusals import refusal_at
from blueprint.delivery.mail_settings import MailServer
from blueprint.delivery.models import Delivery, EntryLink

_SECONDS = 20
_ENCODED_WORD = "=?"
_INVITE_LIFETIME = timedelta(days=14)
_SIGN_IN_LIFETIME = timedelta(hours=1)


def mail_server() -> MailServer | None:
    return MailServer.from_environment(os.environ)


def send_mail(delivery: Delivery, server: MailServer) -> None:
    content = json.loads(delivery.content_json)
    subject, body = (
        _link_message(delivery, content["key"]) if "key" in content else (content["subject"], content["body"])
    )
    message = EmailMessage(
        header_text(subject, 500),
        body,
        formataddr((header_text(delivery.app.name, 60), server.sender)),
        [content["to"]],
        headers={
            "Message-ID": f"<{delivery.pk}@{server.sender.rpartition('@')[2]}>",
            "Auto-Submitted": "auto-generated",
        },
    )
    hand_over(message, server, _SECONDS)


def hand_over(message: EmailMessage, server: MailServer, seconds: int) -> None:
    """Gives the message to the mail server. Raises NotYet or Undeliverable."""
    if any(_ENCODED_WORD in address for address in message.to):
        raise Undeliverable(f"The message cannot be addressed: `{_ENCODED_WORD}` would be read as another address.")
    backend = get_connection(
        "django.core.mail.backends.smtp.EmailBackend",
        timeout=seconds,
        **{name: getattr(server, name) for name in ("host", "port", "username", "password", "use_tls", "use_ssl")},
    )
    is_open = False
    try:
        is_open = bool(backend.open())
        backend.send_messages([message])
    except smtplib.SMTPRecipientsRefused as refusal:
        raise refusal_at("RCPT", *next(iter(refusal.recipients.values()))) from refusal
    except smtplib.SMTPDataError as refusal:
        raise refusal_at("DATA", refusal.smtp_code, refusal.smtp_error) from refusal
    except (OSError, ValueError) as error:
        if is_open and not isinstance(error, OSError):
            raise Undeliverable(f"The message cannot be addressed: {error}") from error
        # A bad certificate, password or sender too: once the operator mends that, the mail must still be there.
        raise NotYet(f"The mail server at {server.host}:{server.port} did not take it: {error}") from error
    finally:
        # A failed goodbye does not undo a message that was accepted.
        with suppress(OSError):
            backend.close()


def _link_message(delivery: Delivery, key: str) -> tuple[str, str]:
    app = delivery.app
    is_invite = delivery.kind == "invite"
    expires_at = timezone.now() + (_INVITE_LIFETIME if is_invite else _SIGN_IN_LIFETIME)
    if not EntryLink.objects.filter(pk=delivery.pk).update(expires_at=expires_at):
        raise Undeliverable("The link was withdrawn before its email left.")
    link = settings.SITE_URL + app.url("portal:enter", key)
    if is_invite:
        opening = f"You are invited to {app.name} as {delivery.name}. Open this link to accept:"
        return f"You are invited to {app.name}", f"{opening}\n\n{link}\n\nIt works once, within 14 days.\n"
    closing = "It works once, within an hour. If you did not ask for it, ignore this message."
    return f"Sign in to {app.name}", f"Open this link to sign in:\n\n{link}\n\n{closing}\n"


def header_text(text: str, longest: int) -> str:
    """One line. An invisible word joiner keeps a mail reader from decoding `=?…?=` into something else."""
    line = " ".join("".join(mark if mark.isprintable() or ord(mark) > 0x2029 else " " for mark in text).split())
    return shorten(line, longest).replace(_ENCODED_WORD, "=\u2060?")
