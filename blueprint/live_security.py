"""What row-level security needs on live data: a row in `auth.users` for each user, and a word to the builders."""

import dataclasses
from contextlib import suppress

from blueprint.databases import throwaway
from blueprint.models import App, Version
from blueprint.runtime.app import Caller
from blueprint.runtime.errors import CodeError, DatabaseUnavailable, SetupError
from blueprint.runtime.live import LiveApp


def people_of(app: App) -> list[Caller]:
    """Its users, and those who are invited."""
    invites = app.entry_links.exclude(role="")
    people = [*app.users.values_list("role", "email"), *invites.values_list("role", "email")]
    return [Caller(role, email) for role, email in people]


def note_closed_uses(app: App, running: LiveApp) -> None:
    app.closed_uses_json = [dataclasses.asdict(use) for use in running.closed_uses()]
    app.save(update_fields=["closed_uses_json"])


def closed_use_warnings(version: Version) -> list[str]:
    """For a version that is about to be published. Publishing itself reports a database that cannot be made."""
    if any("security" in step.sql.lower() for step in version.blueprint.migrations):
        with suppress(SetupError, CodeError, DatabaseUnavailable), throwaway(version.app, version.blueprint) as running:
            return [f"{use} Add a policy, or tick “Sees every row” on it." for use in running.closed_uses()]
    return []
