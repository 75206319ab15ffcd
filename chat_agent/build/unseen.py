"""Changes whose weight a diff does not show."""

from collections.abc import Iterator
from typing import Any

from blueprint.common.text import plural
from blueprint.spec.models import Page, Tool
from chat_agent.build.draft import Draft


def changed_settings(draft: Draft) -> Iterator[tuple[str, bool]]:
    """Each in words, and whether it is risky."""
    old, new = draft.start.blueprint.app, draft.app
    steps = f"The most model calls in a turn (`max_steps`) goes from {old.agent.max_steps} to {new.agent.max_steps}"
    if new.agent.max_steps > old.agent.max_steps:
        yield f"{steps}, so a turn can take longer and cost more.", True
    elif new.agent.max_steps < old.agent.max_steps:
        yield f"{steps}, so a long job may be cut short.", False
    if new.timezone != old.timezone:
        yield f"The time zone (`timezone`) goes from {old.timezone} to {new.timezone}, which moves “today”.", False
    if new.name != old.name:
        yield f"The app's name goes from “{old.name}” to “{new.name}”.", False
    lost = len(old.agent.examples) - len(new.agent.examples)
    if lost > 0:
        yield f"The agent loses {plural(lost, 'worked example')}.", False


def changes_as_owner(draft: Draft, section: str) -> Iterator[tuple[str, bool]]:
    """To the tools or pages that no policy limits. Each in words, and whether it is risky."""
    old, new = draft.start.blueprint.app, draft.app
    for old_name, before in getattr(old, section).items():
        name = draft.renames.get((section, old_name), old_name)
        after = getattr(new, section).get(name)
        if after is None or not before.as_owner:
            continue
        subject = f"The {section.removesuffix('s')} `{name}`"
        if not after.as_owner:
            yield f"{subject} no longer sees every row (`as_owner`).", False
            continue
        if _code(before) != _code(after):
            yield f"{subject} sees every row, whatever the policies say (`as_owner`), and its code changes.", True
        had = {draft.renames.get(("roles", role), role) for role in old.roles_of(before)}
        has = set(new.roles_of(after))
        if has != had:
            roles = ", ".join(f"`{role}`" for role in sorted(has)) or "nobody"
            yield (
                f"{subject} sees every row (`as_owner`), and its roles change: it is now for {roles}.",
                bool(has - had),
            )


def _code(entry: Tool | Page) -> Any:
    if isinstance(entry, Tool):
        return entry.sql, entry.python, entry.parameters
    return [block.table for block in entry.blocks if block.table]
