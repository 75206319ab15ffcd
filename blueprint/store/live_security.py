"""What row-level security needs on live data: a row in `auth.users` for each user, and a word to the builders."""

import dataclasses

from blueprint.runtime.app import Caller
from blueprint.runtime.live.live_data import LiveApp
from blueprint.store.models import App, Version


def people_of(version: Version) -> list[Caller]:
    """Its users, and those who are invited, each in the role that this version gives them."""
    app, renaming = version.app, version.renaming_from_published
    invites = app.entry_links.exclude(role="")
    people = [*app.users.values_list("role", "email"), *invites.values_list("role", "email")]
    return [Caller(renaming.name("roles", role), email) for role, email in people]


def note_closed_uses(app: App, running: LiveApp) -> None:
    app.closed_uses_json = [dataclasses.asdict(use) for use in running.closed_uses()]
    app.save(update_fields=["closed_uses_json"])
