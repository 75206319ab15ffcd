"""Who tries a tool or a page, and on which rows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

from blueprint.common.text import clean_text, is_email
from blueprint.runtime.app import Caller, RunningApp
from blueprint.spec.folder import Files, parse_blueprint
from blueprint.spec.models import Blueprint
from blueprint.store import extensions
from blueprint.store.databases import throwaway
from blueprint.store.models import App
from blueprint.web.form_state import FormState
from blueprint.web.request_slots import request_slot


@dataclass(frozen=True)
class Candidate:
    """What is being tried: the latest version, or a folder that has not landed."""

    app: App
    label: str
    blueprint: Blueprint
    seedings: list[extensions.Seeding]
    frame: str = "trying/base.html"
    """The template that the page extends."""

    @classmethod
    def latest(cls, app: App) -> Self:
        seedings = [seeding for find in extensions.seedings for seeding in find(app)]
        return cls(app, str(app.latest), app.latest.blueprint, seedings)

    @classmethod
    def of_folder(cls, app: App, label: str, folder: Files, frame: str) -> Self:
        """Raises InvalidFiles."""
        seedings = [seeding for section in extensions.folder_sections for seeding in section.seedings_in(folder)]
        return cls(app, label, parse_blueprint(folder), seedings, frame)


class TryChoices:
    """The role, user and seed rows that the builder chose for a try, and the form that holds them."""

    def __init__(self, candidate: Candidate, roles: Sequence[str], chosen: Mapping[str, Any]) -> None:
        self.candidate = candidate
        self._blueprint = candidate.blueprint
        seedings = {seeding.key: seeding for seeding in candidate.seedings}
        defaults = {"role": next(iter(roles), ""), "email": "", "rows": next(iter(seedings), "")}
        self.values = {name: clean_text(chosen.get(name, default)) for name, default in defaults.items()}
        self.state = FormState(dict(self.values))
        self.roles = roles
        self.row_choices = [*((key, seeding.label) for key, seeding in seedings.items()), ("", "Empty tables")]
        self.seeding = seedings.get(self.values["rows"])
        self._email = self.values["email"].strip()
        if self.values["role"] not in roles:
            self.state.reject("role", "Choose a role that may use this.")
        if self._email and not is_email(self._email):
            self.state.reject("email", "This is not an email address.")
        if self.values["rows"] and self.seeding is None:
            self.state.reject("rows", "That eval set no longer exists. Choose another.")

    @property
    def caller(self) -> Caller:
        role = self._blueprint.app.roles[self.values["role"]]
        email = None if role.public else self._email or (role.user.email if role.user else None)
        return Caller(self.values["role"], email, self.seeding.now if self.seeding else None)

    @property
    def clock(self) -> str | None:
        """The moment that the set pins, in the app's time zone."""
        now = self.seeding.now if self.seeding else None
        if now is None:
            return None
        return f"{now.astimezone(self._blueprint.app.zone) if now.tzinfo else now:%Y-%m-%d %H:%M}"

    @contextmanager
    def start(self) -> Iterator[RunningApp]:
        app = self.candidate.app
        with request_slot(app.workspace_id), throwaway(app, self._blueprint, self.seeding) as running:
            yield running
