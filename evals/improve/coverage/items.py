"""The things that a case can exercise, each with the sentence that asks Draft for such a case."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from blueprint.spec.analysis.uses import host_calls
from blueprint.spec.models import AppFile

Kind = Literal["tool", "forbidden", "notification", "signal", "invite", "hook", "read", "written"]

_SENTENCES: dict[Kind, str] = {
    "tool": "The role “{role}” uses the tool “{name}”.",
    "forbidden": "The role “{role}” must not use the tool “{name}”.",
    "notification": "The app sends the notification “{name}”.",
    "signal": "The app sends the signal “{name}”.",
    "invite": "The app invites someone to the role “{name}”.",
    "hook": "The hook “{name}” fires.",
    "read": "A tool reads the table “{name}”.",
    "written": "A tool changes rows in the table “{name}”.",
}


@dataclass(frozen=True)
class Coverable:
    kind: Kind
    name: str
    role: str | None = None

    def __str__(self) -> str:
        return _SENTENCES[self.kind].format(role=self.role, name=self.name)


def coverable_tool(app: AppFile, role: str, tool: str) -> Coverable:
    return Coverable("tool" if role in app.roles_of(app.tools[tool]) else "forbidden", tool, role)


def coverable_outbound(app: AppFile) -> Iterator[Coverable]:
    yield from (Coverable("notification", name) for name in app.notifications)
    yield from (Coverable("signal", name) for name in app.signals)
    invited = {call.subject for call in host_calls(app) if call.function == "invite"}
    for name, role in app.roles.items():
        if name in invited or (None in invited and not role.public):
            yield Coverable("invite", name)


def coverables_named_in(text: str, app: AppFile) -> list[Coverable]:
    """The tools and outbound calls whose sentence is in the text. A check can name only those kinds."""
    tools = (coverable_tool(app, role, tool) for tool in app.tools for role in app.roles)
    return [each for each in (*tools, *coverable_outbound(app)) if str(each) in text]
