"""Signals, as webhooks signed by the Standard Webhooks rules."""

import base64
import hashlib
import hmac
import os
import secrets
import threading
import time
from contextlib import closing

from blueprint.delivery.errors import NotYet, Undeliverable
from blueprint.delivery.models import Delivery
from blueprint.runtime.errors import Fault
from blueprint.runtime.http.web_client import WebClient
from blueprint.runtime.http.web_settings import WebSettings
from blueprint.runtime.postgres.watchdog import Watchdog

_PREFIX = "whsec_"
_GONE = 410


def new_signing_secret() -> str:
    return _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def send_signal(delivery: Delivery) -> None:
    webhook = delivery.webhook
    if webhook is None:
        raise Undeliverable("Its webhook was removed.")
    message_id = f"msg_{delivery.pk.hex}"
    sent_at = str(int(time.time()))
    body = delivery.content_json.encode()
    key = base64.b64decode(webhook.signing_secret.removeprefix(_PREFIX))
    signature = hmac.digest(key, f"{message_id}.{sent_at}.".encode() + body, hashlib.sha256)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": sent_at,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    try:
        # The same guard as a tool's http(), because a builder chose the address.
        with closing(Watchdog(threading.Event())) as watchdog:
            web = WebClient(WebSettings.from_environment(os.environ), watchdog, [])
            status = web.request("POST", webhook.url, data=body, headers=headers, allow_redirects=False)["status"]
    except Fault as fault:
        raise Undeliverable(fault.message.replace(webhook.url, str(webhook))) from fault
    except OSError as error:
        raise NotYet(str(error)) from error
    if not 200 <= status < 300:
        raise (Undeliverable if status == _GONE else NotYet)(f"{webhook} answered HTTP {status}.")
