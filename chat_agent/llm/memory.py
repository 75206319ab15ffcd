"""An exchange with a model, which another process can go on with.

It is only ever added to. Claude refuses its own thinking back once anything before it has changed, and every
provider's cache ends at the first change.
"""

import hashlib
import json
from collections.abc import Callable
from functools import cached_property

from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    TextPart,
    ThinkingPart,
    ToolReturnPart,
    UserPromptPart,
)

from blueprint.runtime.values import dump_json
from chat_agent.llm.types import NO_REPLY, Briefing

MOST_UPDATE_CHARACTERS = 200_000
_CUT_SHORT = '{"error": "The turn was cut short. This call may have run: look before you repeat it."}'
_UPDATE = "An automatic update, which the user did not write and cannot see. It replaces any earlier account of this."
_UPDATE_NOTED = "Noted."
_IS_UPDATE = {"greenroom": "update"}


class Memory:
    def __init__(self, briefing: Briefing, stored: str, as_reply: Callable[[str], str] = str) -> None:
        """`as_reply` writes a reply in the form in which this model has to."""
        self._briefing = briefing
        self._as_reply = as_reply
        self.messages: list[ModelMessage] = []
        self.first_situation = briefing.situation
        """The one that stays in the system prompt."""
        self._last_situation = briefing.situation
        if stored:
            self._load(stored)

    def dump(self, *more: ModelMessage) -> str:
        saved = {
            "briefing": self._briefing_digest,
            "first_situation": self.first_situation,
            "last_situation": self._last_situation,
            "messages": ModelMessagesTypeAdapter.dump_python([*self.messages, *more], mode="json"),
        }
        return json.dumps(saved)

    def start_turn(self) -> None:
        """Make ready for the user's next message."""
        self._close_turn()
        if self._briefing.situation == self._last_situation:
            return
        # A message and its answer: many servers take one system message only, and insist that the sides alternate.
        update = UserPromptPart(f"{_UPDATE}\n\n{self._briefing.situation}")
        self.messages.append(ModelRequest([update], metadata=_IS_UPDATE))
        self.messages.append(ModelResponse([TextPart(self._as_reply(_UPDATE_NOTED))], metadata=_IS_UPDATE))
        self._last_situation = self._briefing.situation

    def _load(self, stored: str) -> None:
        saved = json.loads(stored)
        if isinstance(saved, list):
            # The first release stored the messages alone.
            saved = {"messages": saved}
        self.messages = ModelMessagesTypeAdapter.validate_json(json.dumps(saved["messages"]))
        self.first_situation = saved.get("first_situation", self.first_situation)
        self._last_situation = saved.get("last_situation", self._last_situation)
        self._answer_open_calls()
        updates = [part for message in self.messages if message.metadata == _IS_UPDATE for part in message.parts]
        if sum(len(part.content) for part in updates if isinstance(part, UserPromptPart)) > MOST_UPDATE_CHARACTERS:
            # Old copies of a large draft would otherwise fill the model's context window, and end the chat.
            self.messages = [message for message in self.messages if message.metadata != _IS_UPDATE]
            self.first_situation = self._last_situation = self._briefing.situation
            self._forget_bound_thinking()
        elif saved.get("briefing") != self._briefing_digest:
            # New instructions or tools must hold at once, and with the system prompt's authority.
            self._forget_bound_thinking()

    @cached_property
    def _briefing_digest(self) -> str:
        """Of all that comes before the messages, less the situation."""
        tools = [[tool.name, tool.description, tool.schema] for tool in self._briefing.tools]
        examples = [example.model_dump_json() for example in self._briefing.examples]
        return hashlib.sha256(dump_json([self._briefing.standing, tools, examples]).encode()).hexdigest()

    def _forget_bound_thinking(self) -> None:
        """Only Claude's: other providers refuse a history that lacks their reasoning."""
        for message in self.messages:
            if isinstance(message, ModelResponse) and _is_claudes(message):
                message.parts = [part for part in message.parts if not isinstance(part, ThinkingPart)]
                (message.provider_details or {}).pop("sent_back", None)

    def _close_turn(self) -> None:
        """Give a reply to a turn that was cut short or ended in silence, so that the sides alternate."""
        self._answer_open_calls()
        last = self.messages[-1] if self.messages else None
        if isinstance(last, ModelResponse) and not (last.text or "").strip():
            self.messages.pop()
        if self.messages and isinstance(self.messages[-1], ModelRequest):
            self.messages.append(ModelResponse([TextPart(self._as_reply(NO_REPLY))]))

    def _answer_open_calls(self) -> None:
        """Providers refuse a history in which a tool call has no result."""
        last = self.messages[-1] if self.messages else None
        if isinstance(last, ModelResponse) and last.tool_calls:
            results = [ToolReturnPart(call.tool_name, _CUT_SHORT, call.tool_call_id) for call in last.tool_calls]
            self.messages.append(ModelRequest(results))


def _is_claudes(response: ModelResponse) -> bool:
    """Through a gateway it may have any name, and is known by the fields that hold its thinking."""
    if response.provider_name == "anthropic":
        return True
    reasoning = (response.provider_details or {}).get("sent_back", {})
    return bool(reasoning.get("thinking_blocks")) or "anthropic-claude" in str(reasoning.get("reasoning_details"))
