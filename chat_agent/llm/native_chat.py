"""A chat with a model that calls tools natively."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any

from pydantic_ai.messages import (
    InstructionPart,
    ModelRequest,
    ModelRequestPart,
    ModelResponsePart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from blueprint.common.text import clean_text
from blueprint.runtime.errors import Rejection
from blueprint.runtime.tools.arguments import parse_arguments
from blueprint.runtime.values import dump_json
from blueprint.spec.models import WorkedExample
from blueprint.spec.parameters import is_plain_type
from chat_agent.llm.client import Client
from chat_agent.llm.completions import new_call_id
from chat_agent.llm.finish import final_text
from chat_agent.llm.memory import Memory
from chat_agent.llm.types import NOT_DONE, Briefing, Meter, Step, ToolRequest

_MISTRAL_MODEL = re.compile(r"(mi|mini|magi|code|dev)stral|[mp]ixtral", re.IGNORECASE)
_MISTRAL_ID = re.compile(r"[A-Za-z0-9]{9}")
_HOLD_VALUES = frozenset({"enum", "const", "default", "examples"})
_HOLD_NAMED_SCHEMAS = frozenset({"properties", "patternProperties", "dependentSchemas", "$defs"})


class NativeChat:
    def __init__(self, client: Client, briefing: Briefing, meter: Meter, memory: str) -> None:
        self._client = client
        self._meter = meter
        self._memory = Memory(briefing, memory)
        self._parameters = ModelRequestParameters(
            function_tools=[
                ToolDefinition(
                    name=tool.name,
                    description=tool.description,
                    parameters_json_schema=_portable(tool.schema),
                    strict=False,
                )
                for tool in briefing.tools
            ],
            instruction_parts=_instruction_parts(briefing, self._memory.first_situation),
        )
        self._history = self._memory.messages
        self._awaiting: list[ToolCallPart] = []
        self._call_ids: set[str] = {
            part.tool_call_id for message in self._history for part in message.parts if isinstance(part, ToolCallPart)
        }

    def say(self, text: str) -> Step:
        self._memory.start_turn()
        return self._step([UserPromptPart(text)])

    def give_results(self, results: Sequence[str]) -> Step:
        return self._step(self._returned(results))

    def memory(self, results: Sequence[str] | None = None) -> str:
        if results is None or not self._awaiting:
            return self._memory.dump()
        not_done = [NOT_DONE] * (len(self._awaiting) - len(results))
        return self._memory.dump(ModelRequest(self._returned([*results, *not_done])))

    def _returned(self, results: Sequence[str]) -> list[ModelRequestPart]:
        pairs = zip(self._awaiting, results, strict=True)
        return [ToolReturnPart(call.tool_name, result, call.tool_call_id) for call, result in pairs]

    def _step(self, parts: list[ModelRequestPart]) -> Step:
        self._awaiting = []
        self._history.append(ModelRequest(parts))
        response = self._client.request(self._history, self._parameters, self._meter)
        requests = [ToolRequest(clean_text(call.tool_name), call.args) for call in response.tool_calls]
        response.parts = [self._fit_to_send_back(part) for part in response.parts if not _is_blank(part)]
        self._history.append(response)
        self._awaiting = response.tool_calls
        return Step(response.text or "", requests) if requests else Step(final_text(response))

    def _fit_to_send_back(self, part: ModelResponsePart) -> ModelResponsePart:
        """Providers refuse a history that holds their own broken output: repeated ids, half a surrogate."""
        if isinstance(part, TextPart | ThinkingPart):
            return dataclasses.replace(part, content=clean_text(part.content))
        if not isinstance(part, ToolCallPart):
            return part
        call_id = clean_text(part.tool_call_id)
        misshapen = not _MISTRAL_ID.fullmatch(call_id) and _MISTRAL_MODEL.search(self._client.choice.name)
        if not call_id or call_id in self._call_ids or misshapen:
            call_id = new_call_id()
        self._call_ids.add(call_id)
        try:
            part.args = parse_arguments(part.args)
        except Rejection:
            part.args = {}
        part.tool_name = clean_text(part.tool_name)
        part.tool_call_id = call_id
        return part


def _is_blank(part: ModelResponsePart) -> bool:
    """Anthropic refuses blank text in a history. Google may hang a signature on it."""
    return isinstance(part, TextPart) and not (part.content.strip() or part.provider_details)


def _instruction_parts(briefing: Briefing, situation: str) -> list[InstructionPart]:
    """What stays the same comes first, because a prompt cache ends at the first change."""
    parts = [
        InstructionPart((briefing.standing.rstrip() + _describe(briefing.examples)).strip()),
        InstructionPart(situation, dynamic=True),
    ]
    return [part for part in parts if part.content]


def _describe(examples: Sequence[WorkedExample]) -> str:
    if not examples:
        return ""
    lines = ["", "", "Examples of good exchanges. Their data is made up: never repeat it."]
    for example in examples:
        lines += ["", f"User: {example.say}"]
        if example.tool:
            lines.append(f"You call {example.tool} with {dump_json(example.args)} and get {dump_json(example.result)}")
        lines.append(f"You: {example.reply}")
    return "\n".join(lines)


def _portable(schema: dict[str, Any]) -> dict[str, Any]:
    """The same schema, in a form that every provider accepts.

    OpenAI refuses an array with no `items`. A parameter's `$ref`s start at the parameter, not at the tool.
    """
    parameters = schema.get("properties", {})
    if all(is_plain_type(parameter) and parameter["type"] != "array" for parameter in parameters.values()):
        return schema
    properties, definitions = {}, dict(schema.get("$defs", {}))
    for name, parameter in parameters.items():
        properties[name] = _fitted(parameter, name, definitions)
        definitions |= {f"{name}.{key}": inner for key, inner in properties[name].pop("$defs", {}).items()}
    return schema | {"properties": properties} | ({"$defs": definitions} if definitions else {})


def _fitted(schema: Any, parameter: str, shared: dict[str, Any]) -> Any:
    if isinstance(schema, list):
        return [_fitted(item, parameter, shared) for item in schema]
    if not isinstance(schema, dict):
        return schema
    fitted: dict[str, Any] = {}
    for keyword, value in schema.items():
        if keyword in _HOLD_NAMED_SCHEMAS and isinstance(value, dict):
            fitted[keyword] = {name: _fitted(inner, parameter, shared) for name, inner in value.items()}
        elif keyword == "$ref" and isinstance(value, str) and value.removeprefix("#/$defs/") not in shared:
            fitted[keyword] = _from_the_tool(value, parameter)
        else:
            fitted[keyword] = value if keyword in _HOLD_VALUES else _fitted(value, parameter, shared)
    kind = schema.get("type")
    if kind == "array" or (isinstance(kind, list) and "array" in kind):
        fitted.setdefault("items", {})
    return fitted


def _from_the_tool(reference: str, parameter: str) -> str:
    if reference.startswith("#/$defs/"):
        return reference.replace("#/$defs/", f"#/$defs/{parameter}.", 1)
    return f"#/properties/{parameter}{reference[1:]}" if reference == "#" or reference.startswith("#/") else reference
