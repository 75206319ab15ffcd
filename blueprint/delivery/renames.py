"""Users, invites and webhooks go by the published version's names, and follow a rename when it is published."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Case, QuerySet, Value, When

from blueprint.common.text import plural
from blueprint.spec.renames.names import Renaming
from blueprint.store.models import App, Version


def rename_in(rows: QuerySet[Any], field: str, names: Mapping[str, str]) -> None:
    """In one statement, so that two names can swap."""
    if names:
        renamed = Case(*(When(**{field: old}, then=Value(new)) for old, new in names.items()))
        rows.filter(**{f"{field}__in": names}).update(**{field: renamed})


def follow_publication(app: App, renaming: Renaming) -> None:
    roles = renaming.within("roles")
    rename_in(app.users.all(), "role", roles)
    rename_in(app.entry_links.all(), "role", roles)
    rename_in(app.deliveries.filter(kind="invite").exclude(status="sent"), "name", roles)
    rename_in(app.webhooks.all(), "signal", renaming.within("signals"))


def as_published(version: Version, section: str, name: str) -> str:
    """The published version's name for what this version, earlier or later, calls `name`."""
    renamed = version.renaming_from_published.within(section)
    return next((old for old, new in renamed.items() if new == name), name)


def who_follows(version: Version) -> list[str]:
    """Notes for the Publish page on the users, invites and webhooks that will follow a rename."""
    app = version.app
    notes = []
    for (section, old, *_), new in version.renaming_from_published.of_entries_in_both.items():
        if section == "roles":
            users, invites = app.users.filter(role=old).count(), app.entry_links.filter(role=old).count()
            people = f"{plural(users, 'user')} and {plural(invites, 'invite')}"
            notes.append(f"The role `{old}` is now `{new}`. Its {people} follow, with their conversations.")
        elif section == "signals":
            count = app.webhooks.filter(signal__in=("", old)).count()
            if count:
                webhooks = plural(count, "webhook")
                notes.append(f"The signal `{old}` is now `{new}`, and goes to its {webhooks} by that name.")
    return notes
