"""Builds pydantic-ai's model for a choice. Each provider's library is imported only when it is used."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl

from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

from chat_agent.llm.settings import COMPATIBLE, LOCAL, ModelChoice
from chat_agent.llm.wire import Wire

if TYPE_CHECKING:
    from openai import AsyncOpenAI

# Always passed: left out, the library would send OPENAI_API_KEY to whatever address was given.
_NO_KEY = "no-key"
_OPENROUTER = "openrouter.ai"


def build_model(choice: ModelChoice) -> Model:
    """The libraries' own retries are off: `client.py` owns that policy."""
    wire = _wire(choice)
    if choice.provider == "anthropic":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        anthropic = AsyncAnthropic(
            api_key=choice.api_key, base_url=choice.base_url, max_retries=0, timeout=choice.timeout, http_client=wire
        )
        settings = ModelSettings(max_tokens=16_000, cache=True)
        return AnthropicModel(choice.name, provider=AnthropicProvider(anthropic_client=anthropic), settings=settings)

    if choice.provider == "google":
        from google.genai.types import HttpRetryOptions
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        once = HttpRetryOptions(attempts=1)
        google = GoogleProvider(api_key=choice.api_key, base_url=choice.base_url, retry_options=once, http_client=wire)
        return GoogleModel(choice.name, provider=google)

    return _speaking_openai(choice, _openai_client(choice, wire))


def _wire(choice: ModelChoice) -> Wire:
    if choice.private_hosts is None:
        return Wire(choice.timeout, transport=None)
    # Imported late: it needs `requests`, which takes a tenth of a second to load.
    from chat_agent.llm.guard import GuardedTransport

    return Wire(choice.timeout, GuardedTransport(choice.private_hosts))


def _speaking_openai(choice: ModelChoice, client: "AsyncOpenAI") -> Model:
    from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    from chat_agent.llm.chat_completions_model import CachingChatCompletionsModel, ChatCompletionsModel

    # Many chat templates take one system message only.
    profile = OpenAIModelProfile(openai_chat_supports_multiple_system_messages=False)
    if choice.provider in ("ollama", LOCAL):
        from pydantic_ai.providers.ollama import OllamaProvider

        # A small model can ramble without end, and is at its best with no sampling.
        small = ModelSettings(temperature=0, max_tokens=400) if not choice.calls_tools else None
        ollama = OllamaProvider(openai_client=client)
        return ChatCompletionsModel(choice.name, provider=ollama, profile=profile, settings=small)

    provider = OpenAIProvider(openai_client=client)
    # The transformer only serves strict tools, which these are not, and it copies every schema on every call.
    profile["json_schema_transformer"] = None
    if choice.provider != COMPATIBLE and _needs_responses(choice.name, provider.model_profile(choice.name) or {}):
        settings = OpenAIResponsesModelSettings(openai_store=False, cache=True)
        return OpenAIResponsesModel(choice.name, provider=provider, profile=profile, settings=settings)
    # A gateway may serve such a model over Chat Completions all the same. If not, it will say so.
    profile["openai_chat_function_tools_require_reasoning_off"] = False
    if client.base_url.host == _OPENROUTER and choice.name.lstrip("~").startswith("anthropic/"):
        profile["openai_chat_supports_multiple_system_messages"] = True
        return CachingChatCompletionsModel(choice.name, provider=provider, profile=profile)
    return ChatCompletionsModel(choice.name, provider=provider, profile=profile)


def _needs_responses(name: str, profile: Mapping[str, Any]) -> bool:
    """Over Chat Completions, OpenAI refuses tools for some models while they reason, and others altogether."""
    if profile.get("openai_chat_function_tools_require_reasoning_off") and profile.get("thinking_enabled_by_default"):
        return True
    return name.startswith(("gpt-", "o1-", "o3-")) and not {"pro", "codex"}.isdisjoint(name.split("-"))


def _openai_client(choice: ModelChoice, wire: Wire) -> "AsyncOpenAI":
    from openai import AsyncOpenAI

    address, _, query = (choice.base_url or "").partition("?")
    client = AsyncOpenAI(
        api_key=choice.api_key or _NO_KEY,
        base_url=address or None,
        default_query=dict(parse_qsl(query)),
        max_retries=0,
        timeout=choice.timeout,
        http_client=wire,
    )
    if choice.provider != "openai" or choice.is_workspaces:
        # The library fills these from OPENAI_* settings, which are meant for the operator's OpenAI account alone.
        client.organization = client.project = client.admin_api_key = None
        client._custom_headers = {}
    client.chat.completions.create = partial(_create_as_given, client)  # type: ignore[method-assign]
    return client


async def _create_as_given(
    client: "AsyncOpenAI", /, *, extra_headers: Any, extra_body: Any, timeout: Any, **fields: Any
) -> Any:
    """OpenAI's own `create` walks every message, tool and unused field against its type hints, on every call."""
    from openai import NotGiven, Omit
    from openai.types.chat import ChatCompletion

    body = {name: value for name, value in fields.items() if not isinstance(value, NotGiven | Omit)}
    return await client.post(
        "/chat/completions",
        body=body,
        cast_to=ChatCompletion,
        options={
            "headers": extra_headers,
            "extra_json": extra_body,
            "timeout": timeout,
            "security": {"bearer_auth": True},
        },
    )
