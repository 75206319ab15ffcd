"""An exchange with a model as text, so that another process can go on with it."""

from collections.abc import Sequence

from pydantic_ai.messages import ModelMessage, ModelMessagesTypeAdapter, ModelRequest, ModelResponse, ToolReturnPart

_CUT_SHORT = '{"error": "The turn was cut short. This call may have run: look before you repeat it."}'


def remember(messages: Sequence[ModelMessage]) -> str:
    return ModelMessagesTypeAdapter.dump_json(list(messages)).decode()


def recall(memory: str) -> list[ModelMessage]:
    """Providers refuse a history in which a tool call has no result, so each is given one."""
    messages = ModelMessagesTypeAdapter.validate_json(memory) if memory else []
    if messages and isinstance(messages[-1], ModelResponse) and (unanswered := messages[-1].tool_calls):
        messages.append(
            ModelRequest([ToolReturnPart(call.tool_name, _CUT_SHORT, call.tool_call_id) for call in unanswered])
        )
    return messages
