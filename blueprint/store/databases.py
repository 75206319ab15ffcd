"""Opens a hosted app on a throwaway database, or on its live one. Neither can deliver an outbound call."""

import dataclasses
import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeVar

from django.conf import settings
from django.db import transaction

from blueprint.runtime.app import RunningApp
from blueprint.runtime.clock.pinned_clock import Clock
from blueprint.runtime.errors import DatabaseUnavailable
from blueprint.runtime.http.web_settings import WebSettings
from blueprint.runtime.live.live_data import LiveApp, LiveServer
from blueprint.runtime.postgres.databases import Database, leased
from blueprint.runtime.schema.template_building import build_in_background
from blueprint.runtime.schema.templates import database_for, drop_templates_of
from blueprint.spec.models import Blueprint
from blueprint.store.app_secrets import eval_secrets, live_secrets
from blueprint.store.extensions import Seeding
from blueprint.store.models import App, LiveDatabase, Version

Live = TypeVar("Live", bound=LiveApp)


@contextmanager
def throwaway(
    app: App, blueprint: Blueprint, seeding: Seeding | None = None, *, offline: bool = False
) -> Iterator[RunningApp]:
    """The app on a new database: migrated, seeded and started, with the secrets' eval values.

    Raises SetupError or DatabaseUnavailable.
    """
    web = dataclasses.replace(WebSettings.from_environment(os.environ), offline=offline)
    clock = Clock()
    if seeding:
        web = dataclasses.replace(web, canned_answers=seeding.answers, canned_searches=seeding.searches)
        if seeding.now or seeding.pins_clock:
            clock = Clock.starting_at(seeding.now, blueprint.app.zone)
    with (
        leased(settings.TRIAL_DATABASE_URL) as lease,
        RunningApp(
            blueprint, database_for(lease, key_of(app), blueprint, clock), eval_secrets(app), web, threading.Event()
        ) as running,
    ):
        running.migrate()
        if seeding:
            seeding.fill(running)
        running.start()
        yield running


def key_of(app: App) -> str:
    """Names the app's templates. It holds the time too, because two sites may share a server for them."""
    return f"{app.pk}:{app.created_at.timestamp()}"


def prepare_template(version: Version) -> None:
    """Migrates a template in the background, so that the version's first run need not."""
    arguments = settings.TRIAL_DATABASE_URL, key_of(version.app), version.blueprint
    transaction.on_commit(partial(build_in_background, *arguments), robust=True)


def forget_templates(app_key: str) -> None:
    # If the server is away, the sweep drops them once they are idle.
    with suppress(DatabaseUnavailable):
        drop_templates_of(settings.TRIAL_DATABASE_URL, app_key)


@contextmanager
def live(version: Version, kind: type[Live], cancelled: threading.Event | None = None) -> Iterator[Live]:
    """Opens the version on its app's live database, which must exist. Raises DatabaseUnavailable."""
    web = WebSettings.from_environment(os.environ)
    database = live_database(version.app)
    with kind(version.blueprint, database, live_secrets(version.app), web, cancelled or threading.Event()) as running:
        running.resume()
        yield running


def live_database(app: App) -> Database:
    stored = LiveDatabase.objects.get(app=app, is_made=True)
    return LiveServer(settings.DATABASE_URL).database(stored.name, stored.password)


def ensure_live_database(app: App) -> None:
    """The row is committed before the database is made, and marked before it is used, so a crash loses nothing."""
    fresh = {"name": f"greenroom_live_{secrets.token_hex(8)}", "password": secrets.token_hex(24)}
    with transaction.atomic(durable=True):
        LiveDatabase.objects.get_or_create(app=app, defaults=fresh)
    with transaction.atomic():
        stored = LiveDatabase.objects.select_for_update().get(app=app)
        if not stored.is_made:
            LiveServer(settings.DATABASE_URL).create(stored.name, stored.password)
            stored.is_made = True
            stored.save(update_fields=["is_made"])
