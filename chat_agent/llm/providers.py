"""Builds pydantic-ai's model for a choice. Each provider's library is imported only when it is used."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic_ai.models import Model
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.settings import ModelSettings

from chat_agent.llm.settings import COMPATIBLE, LOCAL, ModelChoice

# Always passed: left out, the library would send OPENAI_API_KEY to whatever address was given.
_NO_KEY = "no-key"


def build_model(choice: ModelChoice) -> Model:
    """The libraries' own retries are off: `client.py` owns that policy."""
    if choice.provider == "anthropic":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        anthropic = AsyncAnthropic(
            api_key=choice.api_key, base_url=choice.base_url, max_retries=0, timeout=choice.timeout
        )
        settings = ModelSettings(max_tokens=16_000, cache=True)
        return AnthropicModel(choice.name, provider=AnthropicProvider(anthropic_client=anthropic), settings=settings)

    if choice.provider == "google":
        from google.genai.types import HttpRetryOptions
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        once = HttpRetryOptions(attempts=1)
        google = GoogleProvider(api_key=choice.api_key, base_url=choice.base_url, retry_options=once)
        return GoogleModel(choice.name, provider=google)

    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel

    client = AsyncOpenAI(
        api_key=choice.api_key or _NO_KEY, base_url=choice.base_url, max_retries=0, timeout=choice.timeout
    )
    completions = client.chat.completions
    completions.create = partial(_create_as_given, completions.create)  # type: ignore[method-assign]
    if choice.provider in ("ollama", LOCAL):
        from pydantic_ai.providers.ollama import OllamaProvider

        # A small model can ramble without end, and is at its best with no sampling.
        small = ModelSettings(temperature=0, max_tokens=400) if not choice.calls_tools else None
        return OpenAIChatModel(choice.name, provider=OllamaProvider(openai_client=client), settings=small)

    from pydantic_ai.providers.openai import OpenAIProvider

    if choice.provider == COMPATIBLE:
        client.organization = client.project = None
    # The transformer only serves strict tools, which these are not, and it copies every schema on every call.
    profile = ModelProfile(json_schema_transformer=None)
    return OpenAIChatModel(choice.name, provider=OpenAIProvider(openai_client=client), profile=profile)


def _create_as_given(create: Callable[..., Any], /, **request: Any) -> Any:
    """OpenAI's library walks every message and tool against its type hints, on every call, but not `extra_body`."""
    bulk = {name: request.pop(name) for name in ("messages", "tools") if isinstance(request.get(name), list)}
    return create(**{"messages": [], **request, "extra_body": bulk | (request.get("extra_body") or {})})
