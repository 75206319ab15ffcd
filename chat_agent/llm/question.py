"""One question to a model, answered with JSON."""

from collections.abc import Sequence
from typing import Any

from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, SystemPromptPart, TextPart, UserPromptPart
from pydantic_ai.models import ModelRequestParameters

from blueprint.common.text import clean_text
from blueprint.runtime.values import dump_json
from chat_agent.llm.client import Client
from chat_agent.llm.json_chat import held_to
from chat_agent.llm.phases import final_text
from chat_agent.llm.types import Meter


def ask(client: Client, instructions: str, exchange: Sequence[str], schema: dict[str, Any], meter: Meter) -> str:
    """Only a model that needs it is held to the schema, because many servers refuse `response_format`."""
    messages: list[ModelMessage] = [ModelRequest([SystemPromptPart(instructions), UserPromptPart(exchange[0])])]
    for theirs, ours in zip(exchange[1::2], exchange[2::2], strict=True):
        messages += [ModelResponse([TextPart(theirs)]), ModelRequest([UserPromptPart(ours)])]
    response = client.request(
        messages, ModelRequestParameters() if client.choice.calls_tools else held_to(schema), meter
    )
    as_calls = [call.args if isinstance(call.args, str) else dump_json(call.args) for call in response.tool_calls]
    return clean_text("\n".join(filter(None, [final_text(response), *as_calls])))
