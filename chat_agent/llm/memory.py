"""An exchange with a model as text, so that another process can go on with it."""

from collections.abc import Sequence

from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolReturnPart,
)

_CUT_SHORT = '{"error": "The turn was cut short. This call may have run: look before you repeat it."}'
_NO_REPLY = "(No reply.)"


def remember(messages: Sequence[ModelMessage]) -> str:
    return ModelMessagesTypeAdapter.dump_json(list(messages)).decode()


def recall(memory: str) -> list[ModelMessage]:
    messages = ModelMessagesTypeAdapter.validate_json(memory) if memory else []
    _answer_open_calls(messages)
    return messages


def close_turn(messages: list[ModelMessage]) -> None:
    """Give a reply to a turn that was cut short or ended in silence: many servers insist that the sides alternate."""
    _answer_open_calls(messages)
    if messages and isinstance(last := messages[-1], ModelResponse) and not (last.text or "").strip():
        messages.pop()
    if messages and isinstance(messages[-1], ModelRequest):
        messages.append(ModelResponse([TextPart(_NO_REPLY)]))


def _answer_open_calls(messages: list[ModelMessage]) -> None:
    """Providers refuse a history in which a tool call has no result."""
    if messages and isinstance(messages[-1], ModelResponse) and (unanswered := messages[-1].tool_calls):
        messages.append(
            ModelRequest([ToolReturnPart(call.tool_name, _CUT_SHORT, call.tool_call_id) for call in unanswered])
        )
