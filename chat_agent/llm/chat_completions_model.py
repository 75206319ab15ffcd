"""pydantic-ai's Chat Completions model, taught what compatible servers do with reasoning, caching and cost."""

import re
from typing import Any

from openai.types import chat
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart
from pydantic_ai.models.openai import OpenAIChatModel

from blueprint.runtime.values import to_json_value

_REASONING_FIELDS = ("reasoning", "reasoning_content", "reasoning_details", "thinking_blocks")
_REFUSES_REASONING = re.compile(
    r"^(?=.*(reasoning|thinking_blocks))(?=.*(unsupported|not permitted|not allowed|unrecognized|unknown field))",
    re.IGNORECASE | re.DOTALL,
)
# Some chat templates write the opening tag themselves, so that only the closing one is in the answer.
_THINKING = re.compile(r"\A(?:(?!<think>).)*?(?<![`'\"])</think>\s*|\s*<think>.*?</think>\s*", re.DOTALL)


class ChatCompletionsModel(OpenAIChatModel):
    _takes_reasoning_back = True

    async def request(self, messages: list[ModelMessage], *more: Any, **named: Any) -> ModelResponse:
        """Some servers refuse a history without their reasoning fields, and others refuse one with them."""
        try:
            return await super().request(messages, *more, **named)
        except ModelHTTPError as error:
            refused = error.status_code in (400, 422) and _REFUSES_REASONING.match(str(error.body))
            if not (refused and self._takes_reasoning_back and any(map(self._sent_back, messages))):
                raise
        self._takes_reasoning_back = False
        return await super().request(messages, *more, **named)

    def _process_response(self, response: chat.ChatCompletion | str, **options: Any) -> ModelResponse:
        assert isinstance(response, chat.ChatCompletion)
        message = response.choices[0].message
        extra = message.model_extra or {}
        sent_back = {name: value for name in _REASONING_FIELDS if (value := extra.pop(name, None)) is not None}
        # The library would also act on a lone <think> in mid-sentence, and take unfinished thinking for the reply.
        written, message.content = message.content or "", None
        has_thinking = "</think>" in written and not written.lstrip().startswith("{")
        reply = _THINKING.sub("\n\n", written).strip() if has_thinking else written
        answer = super()._process_response(response, **options)
        details = answer.provider_details = answer.provider_details or {}
        if reply.lstrip().startswith("<think>"):
            reply = ""
            if not answer.tool_calls and answer.finish_reason == "stop":
                details["finish_reason"] = "unfinished <think>"
        if reply != written:
            sent_back["content"] = written
        if reply:
            answer.parts = [TextPart(reply), *answer.parts]
        if sent_back:
            details["sent_back"] = to_json_value(sent_back)
        match response.usage and response.usage.model_extra:
            case {"cost": int(cost) | float(cost), "is_byok": False}:
                details["charged_usd"] = cost
        answer.model_name = answer.model_name or self.model_name
        return answer

    def _map_model_response(self, message: ModelResponse) -> Any:
        mapped = super()._map_model_response(message)
        return {**mapped, **self._sent_back(message)} if mapped and self._takes_reasoning_back else mapped

    def _sent_back(self, message: ModelMessage) -> dict[str, Any]:
        """Reasoning goes back as it came, signatures included, and only to the server that wrote it."""
        if isinstance(message, ModelResponse) and message.provider_details and message.provider_url == self.base_url:
            return dict(message.provider_details.get("sent_back", {}))
        return {}


class CachingChatCompletionsModel(ChatCompletionsModel):
    """For Claude through OpenRouter, which caches only up to a marked part."""

    async def _map_messages(self, *given: Any, **named: Any) -> Any:
        messages: list[Any] = await super()._map_messages(*given, **named)
        for message in (messages[0], messages[-1]):
            if isinstance(text := message["content"], str) and text:
                message["content"] = [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]
        return messages
