"""The record of a conversation: what was said, and what was done. Secrets in it are already masked."""

from itertools import groupby
from typing import Any, Literal, Self

from pydantic import BaseModel

from blueprint.runtime.app import ToolOutcome
from blueprint.runtime.errors import Accident, CodeError, Fault, Rejection, RejectionReason
from blueprint.runtime.http.web_settings import WebRequest, credentials_of
from blueprint.runtime.row_security.notes import PolicyNote
from blueprint.runtime.secrets import Secrets
from blueprint.runtime.tools.outbound import OutboundKind
from blueprint.runtime.wording import show_fields

Asker = Literal["user", "greenroom"]
"""Greenroom speaks only in Build, to say why a draft cannot land."""


class Message(BaseModel):
    turn: int
    role: Asker | Literal["assistant"]
    text: str


class ToolCall(BaseModel):
    turn: int
    tool: str
    args: dict[str, Any]
    result: Any = None
    error: str | None = None
    rejected: RejectionReason | None = None
    fault: bool = False
    """The error is a mistake in the builder's code, not a refusal."""
    accident: Accident | None = None
    has_profile_row: bool = False
    defaults: dict[str, Any] = {}
    """The values that the tool used for arguments that were left out."""
    aside: str | None = None
    """What the agent said as it made the call. It is not a reply."""
    hooks_fired: list[str] = []
    tables_read: list[str] = []
    """This and `hooks_fired` are empty for a call that ended in an error."""
    policy_notes: list[PolicyNote] = []
    """Where row-level security stopped the call, or may have hidden rows from it. The agent is not told."""
    tables_needing_uid: list[str] = []
    """The tables whose policies asked for `auth.uid()`, if the caller was signed in and had none."""

    @classmethod
    def of(cls, turn: int, tool: str, outcome: ToolOutcome, secrets: Secrets, aside: str | None = None) -> Self:
        return cls(
            turn=turn,
            tool=secrets.mask(tool),
            args=secrets.mask(outcome.args),
            result=secrets.with_credentials(credentials_of(outcome.requests)).mask(outcome.result),
            error=outcome.error and _error_text(outcome.error, secrets),
            rejected=outcome.error.reason if isinstance(outcome.error, Rejection) else None,
            fault=isinstance(outcome.error, Fault) and not outcome.error.accident,
            accident=outcome.error.accident if outcome.error else None,
            has_profile_row=bool(outcome.me.keys() - {"email", "role"}),
            defaults=secrets.mask(outcome.defaults),
            aside=secrets.mask(aside),
            hooks_fired=outcome.hooks_fired,
            tables_read=outcome.tables_read,
            policy_notes=outcome.policy_notes,
            tables_needing_uid=outcome.tables_needing_uid,
        )


class Outbound(BaseModel):
    turn: int
    kind: OutboundKind
    name: str
    args: dict[str, Any]
    snapshot: str


class HttpRequest(WebRequest):
    turn: int


class Transcript(BaseModel):
    messages: list[Message] = []
    tool_calls: list[ToolCall] = []
    outbound: list[Outbound] = []
    http: list[HttpRequest] = []

    def add_call(self, turn: int, tool: str, outcome: ToolOutcome, secrets: Secrets, aside: str | None) -> ToolCall:
        self.tool_calls.append(ToolCall.of(turn, tool, outcome, secrets, aside))
        self.outbound += [
            Outbound(
                turn=turn, kind=sent.kind, name=sent.name, args=secrets.mask(sent.args), snapshot=sent.snapshot(secrets)
            )
            for sent in outcome.outbound
        ]
        self.http += [HttpRequest(turn=turn, **secrets.mask(made.model_dump())) for made in outcome.requests]
        return self.tool_calls[-1]

    @property
    def turns(self) -> int:
        return self.messages[-1].turn if self.messages else 0

    @property
    def search_text(self) -> str:
        calls = (f"{call.tool} {show_fields(call.args)} {call.error or ''}" for call in self.tool_calls)
        return "\n".join([*(message.text for message in self.messages), *calls])

    @property
    def replies(self) -> list[str]:
        return [message.text for message in self.messages if message.role == "assistant"]

    @property
    def exchanges(self) -> list[dict[str, Any]]:
        """Each turn in the order it happened: the user's message, the tool calls, the reply."""
        return [
            {
                "number": turn,
                "calls": [call for call in self.tool_calls if call.turn == turn],
                "outbound": [call for call in self.outbound if call.turn == turn],
                **{message.role: message for message in messages},
            }
            for turn, messages in groupby(self.messages, key=lambda message: message.turn)
        ]

    def only_turn(self, turn: int) -> "Transcript":
        lists = {name: getattr(self, name) for name in Transcript.model_fields}
        return Transcript(**{name: [item for item in items if item.turn == turn] for name, items in lists.items()})


def _error_text(error: CodeError, secrets: Secrets) -> str:
    text = secrets.mask_error(error.message) or "The tool refused."
    return f"{text} (line {error.line})" if isinstance(error, Fault) and error.line else text
