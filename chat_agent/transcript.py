"""The record of a conversation: what was said, and what was done. Secrets in it are already masked."""

from itertools import groupby
from typing import Any, Literal

from pydantic import BaseModel

from blueprint.runtime.errors import RejectionReason
from blueprint.runtime.outbound import OutboundKind
from blueprint.runtime.web_settings import WebRequest


class Message(BaseModel):
    turn: int
    role: Literal["user", "assistant"]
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
    defaults: dict[str, Any] = {}
    """The values that the tool used for arguments that were left out."""
    aside: str | None = None
    """What the agent said as it made the call. It is not a reply."""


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
        return Transcript(
            messages=[item for item in self.messages if item.turn == turn],
            tool_calls=[item for item in self.tool_calls if item.turn == turn],
            outbound=[item for item in self.outbound if item.turn == turn],
            http=[item for item in self.http if item.turn == turn],
        )
