"""The blueprint: `app.yaml` and the migrations beside it."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from blueprint.spec.base import ANY_SCALAR, Email, FormatVersion, Spec, Text, Value, digest_of
from blueprint.spec.code import PythonBody
from blueprint.spec.parameters import Parameter
from blueprint.spec.templates import check_template


def _tool_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name):
        raise ValueError(
            f"Models cannot call a tool named `{name}`. Use up to 64 letters, digits, `_` and `-`, "
            "starting with a letter."
        )
    return name


OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Prose = Annotated[str, ANY_SCALAR]
Template = Annotated[Prose, AfterValidator(check_template)]


class User(Spec):
    email: Email


class WorkedExample(Spec):
    """One exchange that shows the agent what is wanted."""

    role: Text | None = None
    """Show it only to this role. Default: every role that may use its tool."""
    say: Text
    tool: Text | None = None
    args: dict[str, Value] = {}
    result: Value = None
    reply: Text


class Agent(Spec):
    instructions: Prose = ""
    max_steps: int = Field(12, ge=1, le=200)
    """Model calls a turn."""
    examples: tuple[WorkedExample, ...] = ()
    """Worked examples. Small models depend on them."""


class Role(Spec):
    instructions: Prose = ""
    """Added to the agent's instructions for this role."""
    user: User | None = None
    """Who is signed in during evals."""
    profile: Text | None = None
    """A query whose one row is added to `me`."""
    public: bool = False
    """Needs no sign-in, and has no user."""

    @model_validator(mode="after")
    def _public_has_no_user(self) -> Self:
        if self.public and self.user:
            raise ValueError("A public role has no `user`: nobody is signed in.")
        return self


class Tool(Spec):
    description: Prose = ""
    """What the model is told about the tool."""
    roles: Annotated[tuple[Text, ...], OneOrMore] | None = None
    """Default: every role that is not public."""
    parameters: dict[str, Parameter] = {}
    """Each is required unless it has a default."""
    sql: Text | None = None
    """Binds `:name`, `:me.KEY` and `:now`."""
    python: PythonBody | None = None
    """A function body, run in a sandbox."""

    @model_validator(mode="after")
    def _one_language(self) -> Self:
        if (self.sql is None) == (self.python is None):
            raise ValueError("A tool needs `sql` or `python`, and only one of them.")
        return self

    @property
    def arguments_schema(self) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": self.parameters,
            "required": [name for name, schema in self.parameters.items() if "default" not in schema],
            "additionalProperties": False,
        }


class Hook(Spec):
    table: Text
    after: Annotated[tuple[Literal["insert", "update", "delete"], ...], OneOrMore] = Field(min_length=1)
    python: PythonBody
    """Runs once for each changed row, and sees it as `old` and `new`."""


class Notification(Spec):
    subject: Template
    body: Template = ""


class Signal(Spec):
    description: Prose = ""


class AppFile(Spec):
    """A Greenroom app: `app.yaml`."""

    version: FormatVersion = 1
    name: Text = Field(max_length=200)
    timezone: str = "UTC"
    """An IANA name, such as Europe/Lisbon."""
    agent: Agent = Field(default_factory=Agent)
    roles: dict[Text, Role] = Field(min_length=1)
    tools: dict[Annotated[str, AfterValidator(_tool_name)], Tool] = {}
    hooks: dict[Text, Hook] = {}
    notifications: dict[Text, Notification] = {}
    signals: dict[Text, Signal] = {}

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"`{name}` is not a time zone. Use a name such as Europe/Lisbon.") from None
        return name

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    def tools_for(self, role: str) -> dict[str, Tool]:
        return {
            name: tool
            for name, tool in self.tools.items()
            if (not self.roles[role].public if tool.roles is None else role in tool.roles)
        }


@dataclass(frozen=True)
class Migration:
    file: str
    sql: str


@dataclass(frozen=True)
class Blueprint:
    app: AppFile
    migrations: tuple[Migration, ...]

    @cached_property
    def digest(self) -> str:
        return digest_of([self.app.as_data(), [[step.file, step.sql] for step in self.migrations]])
