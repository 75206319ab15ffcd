"""Builds the model for a server that speaks one of OpenAI's two formats: Chat Completions or Responses."""

from collections.abc import Mapping
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Any

from openai import AsyncOpenAI, NotGiven, Omit
from openai.types.chat import ChatCompletion
from pydantic_ai.models import Model
from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.ollama import OllamaProvider
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.settings import ModelSettings

from chat_agent.llm.addresses import Address, read_address
from chat_agent.llm.chat_completions_model import CachingChatCompletionsModel, ChatCompletionsModel
from chat_agent.llm.http_client import ModelHttpClient
from chat_agent.llm.ollama_context import refuse_if_too_long
from chat_agent.llm.settings import LOCAL, ModelChoice

# Always passed: left out, the library would send OPENAI_API_KEY to whatever address was given.
_NO_KEY = "no-key"
_OPENROUTER = "openrouter.ai"
_ENTRA_TOKEN_START = "eyJ"


class DirectClient(AsyncOpenAI):
    """OpenAI's client, with a `chat.completions.create` that posts its arguments as they are given.

    The library's own walks every message, tool and unused field against its type hints, on every call.
    """

    @cached_property
    def chat(self) -> Any:
        return SimpleNamespace(completions=SimpleNamespace(create=self._post_completion))

    async def _post_completion(self, *, extra_headers: Any, extra_body: Any, timeout: Any, **fields: Any) -> Any:
        body = {name: value for name, value in fields.items() if not isinstance(value, NotGiven | Omit)}
        options: Any = {"headers": extra_headers, "extra_json": extra_body, "timeout": timeout}
        options["security"] = {"bearer_auth": True}
        return await self.post("/chat/completions", body=body, cast_to=ChatCompletion, options=options)


def build_openai_model(choice: ModelChoice, http: ModelHttpClient, use_responses: bool) -> Model:
    if choice.provider == "openai" and _needs_responses(choice.name, OpenAIProvider.model_profile(choice.name) or {}):
        use_responses = True
    address = read_address(choice.base_url, for_responses=use_responses)
    client = _openai_client(choice, address, http)
    # Many chat templates take one system message only.
    profile = OpenAIModelProfile(openai_chat_supports_multiple_system_messages=False)
    if choice.provider in ("ollama", LOCAL):
        # Ollama's hosted models would charge for the prompt twice.
        if not choice.name.endswith("cloud") and client.base_url.host != "ollama.com":
            http.event_hooks["request"].append(partial(refuse_if_too_long, http))
        # A small model can ramble without end, and is at its best with no sampling.
        small = ModelSettings(temperature=0, max_tokens=400) if not choice.calls_tools else None
        ollama = OllamaProvider(openai_client=client)
        return ChatCompletionsModel(choice.name, provider=ollama, profile=profile, settings=small)

    provider = OpenAIProvider(openai_client=client)
    # The transformer only serves strict tools, which these are not, and it copies every schema on every call.
    profile["json_schema_transformer"] = None
    name = address.deployment or choice.name
    if use_responses or address.names_responses:
        # The library goes by the model's name, which on Azure may be anything. It sends only phases that it was given.
        profile["openai_supports_phase"] = True
        settings = OpenAIResponsesModelSettings(openai_store=False)
        if address.is_openais:
            settings["cache"] = True
        else:
            # Other servers refuse OpenAI's cache options, and cache unasked.
            profile["openai_responses_supports_prompt_cache_diagnostics"] = False
        return OpenAIResponsesModel(name, provider=provider, profile=profile, settings=settings)
    # A gateway may serve such a model over Chat Completions all the same. If not, it will say so.
    profile["openai_chat_function_tools_require_reasoning_off"] = False
    if client.base_url.host == _OPENROUTER and choice.name.lstrip("~").startswith("anthropic/"):
        profile["openai_chat_supports_multiple_system_messages"] = True
        return CachingChatCompletionsModel(choice.name, provider=provider, profile=profile)
    return ChatCompletionsModel(name, provider=provider, profile=profile)


def _needs_responses(name: str, profile: Mapping[str, Any]) -> bool:
    """Over Chat Completions, OpenAI refuses tools for some models while they reason, and others altogether."""
    if profile.get("openai_chat_function_tools_require_reasoning_off") and profile.get("thinking_enabled_by_default"):
        return True
    return name.startswith(("gpt-", "o1-", "o3-")) and not {"pro", "codex"}.isdisjoint(name.split("-"))


def _openai_client(choice: ModelChoice, address: Address, http: ModelHttpClient) -> AsyncOpenAI:
    client = DirectClient(
        api_key=choice.api_key or _NO_KEY,
        base_url=address.base_url,
        default_query=address.query,
        max_retries=0,
        timeout=choice.timeout,
        http_client=http,
    )
    if choice.provider != "openai" or choice.is_workspaces:
        # The library fills these from OPENAI_* settings, which are meant for the operator's OpenAI account alone.
        client.organization = client.project = client.admin_api_key = None
        client._custom_headers = {}
    if address.is_azure and choice.api_key and not choice.api_key.startswith(_ENTRA_TOKEN_START):
        # Azure's older API takes a key only in this header, and Entra's tokens only in `Authorization`.
        http.headers["api-key"] = choice.api_key
    return client
