"""`greenroom up`."""

import logging
import os
import re
import signal
import socket
import threading
import time
from contextlib import ExitStack, suppress
from typing import Annotated

import requests
import typer

from blueprint import extensions
from blueprint.runtime.databases import close_to_public
from blueprint.services.folders import ServiceError, home
from blueprint.services.shared import wait_for
from blueprint.services.valkey import broker_url
from blueprint.site.children import Children, children, web_command, worker_command
from blueprint.site.commands.accounts import ADDRESS_FILE, DEFAULT_PORT
from blueprint.site.console import say, warn
from blueprint.site.options import BaseUrl, JudgeName, ModelName, apply_model_flags
from blueprint.site.startup import django_site
from blueprint.spec.problems import UsageError

logger = logging.getLogger(__name__)
_READY_SECONDS = 120
_HOUSEKEEPING_SECONDS = 5


def up(
    port: Annotated[int, typer.Option(min=1, max=65535)] = DEFAULT_PORT,
    model: ModelName = None,
    judge: JudgeName = None,
    base_url: BaseUrl = None,
) -> None:
    """Start everything. Ctrl-C stops it."""
    apply_model_flags(model, judge, base_url)
    _check_port(port)
    address = f"http://127.0.0.1:{port}"
    os.environ["GREENROOM_URL"] = _public_address(address)
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    say(f"Starting Greenroom. Its state is in {home()}")
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        os.environ["BROKER_URL"] = stack.enter_context(broker_url())
        if still_open := close_to_public(stack.enter_context(django_site())):
            advice = "To close one: REVOKE CONNECT ON DATABASE name FROM PUBLIC."
            warn(f"Any role on this Postgres server, an app's too, may connect to: {', '.join(still_open)}. {advice}")
        for service in extensions.site_services:
            stack.enter_context(service())
        (home() / ADDRESS_FILE).write_text(address)

        from blueprint import first_start
        from blueprint.site.celery import EVALS_QUEUE, LIVE_QUEUE

        first_start.warn_of_another_key()
        owner, example = first_start.prepare_owner()
        running = stack.enter_context(children())
        running.start("web server", web_command(port))
        running.start("evals worker", worker_command(EVALS_QUEUE))
        running.start("live worker", worker_command(LIVE_QUEUE))
        _wait_until_healthy(address, running)
        first_start.print_welcome(address, owner)
        if example:
            threading.Thread(target=first_start.show_example, args=[example], daemon=True).start()
        _keep_house(running)
    say("Greenroom has stopped.")


def _public_address(local: str) -> str:
    address = os.environ.get("GREENROOM_URL", "").strip().rstrip("/") or local
    if not re.fullmatch(r"https?://[^/\s]+", address):
        raise UsageError(f"GREENROOM_URL is written https://HOST, with no path, not `{address}`.")
    return address


def _check_port(port: int) -> None:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise UsageError(
            f"Cannot listen on port {port} ({os.strerror(error.errno or 0)}). Choose another with --port."
        ) from None


def _wait_until_healthy(address: str, running: Children) -> None:
    session = requests.Session()
    session.trust_env = False
    problem = "the web server does not answer"

    def is_healthy() -> bool:
        nonlocal problem
        running.check()
        time.sleep(0.2)
        with suppress(requests.RequestException):
            response = session.get(f"{address}/healthz", timeout=10)
            problem = response.text
            return response.ok
        return False

    with session:
        if not wait_for(is_healthy, _READY_SECONDS):
            raise ServiceError(f"Greenroom did not become ready: {problem}")


def _keep_house(running: Children) -> None:
    from django.db import close_old_connections

    while True:
        for chore in extensions.housekeeping:
            try:
                close_old_connections()
                chore()
            except Exception as error:
                logger.warning("%s failed, and will be tried again: %s", chore.__name__, error)
        time.sleep(_HOUSEKEEPING_SECONDS)
        running.check()
