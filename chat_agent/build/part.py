"""A part of an app that a request can be scoped to, and that brings its own actions to the catalog."""

from collections.abc import Iterator
from dataclasses import dataclass

from chat_agent.build.actions.action import Action
from chat_agent.build.draft import Draft
from chat_agent.build.throwaways import MigratedApp, ThrowawayDatabases


@dataclass(frozen=True)
class Callout:
    """Something about a draft that the builder must not miss in its diff."""

    part: str
    text: str
    is_risky: bool = True


@dataclass(frozen=True)
class AppPart:
    key: str
    label: str
    actions: tuple[type[Action], ...]
    guide: str = ""
    """What the model is told about working on it."""

    def differs(self, before: Draft, after: Draft) -> bool:
        raise NotImplementedError

    def follow(self, action: Action, before: Draft, after: Draft) -> Draft:
        """Keep this part in step with any action, or refuse it by raising Rejection."""
        return after

    def problems(self, draft: Draft, migrated: MigratedApp, throwaways: ThrowawayDatabases) -> Iterator[str]:
        """What keeps a finished draft from landing. `migrated` has its migrations."""
        return iter(())

    def callouts(self, draft: Draft) -> Iterator[Callout]:
        return iter(())
