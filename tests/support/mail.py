"""A real SMTP server on loopback."""

import asyncio
import email
import email.policy
import re

from aiosmtpd.controller import Controller

from blueprint.services.shared import free_port


def link_in(message):
    return re.search(r"http\S+", message.get_content()).group()


class MailServer:
    """`refusals` maps an address to the server's answer to it. While `is_slow`, it takes mail and does not say so."""

    def __init__(self):
        self.port = free_port()
        self.url = f"smtp://127.0.0.1:{self.port}"
        self.received = []
        self.refusals = {}
        self.is_slow = False

    def to(self, address):
        return [message for recipients, message in self.received if address in recipients]

    def start(self):
        self._controller = Controller(self, hostname="127.0.0.1", port=self.port, ready_timeout=60)
        self._controller.start()

    def stop(self):
        self._controller.stop()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.received.append((envelope.rcpt_tos, message))
        while self.is_slow:
            await asyncio.sleep(0.05)
        return "250 OK"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
