"""Builds pydantic-ai's model for a choice. Each provider's library is imported only when it is used."""

from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

from chat_agent.llm.http_client import ModelHttpClient
from chat_agent.llm.settings import LONGEST_ANTHROPIC_ANSWER, ModelChoice


def build_model(choice: ModelChoice, use_responses: bool) -> Model:
    """The libraries' own retries are off: `client.py` owns that policy."""
    transport = None
    if choice.private_hosts is not None:
        # Imported late: it needs `requests`, which takes a tenth of a second to load.
        from chat_agent.llm.guard import GuardedTransport

        transport = GuardedTransport(choice.private_hosts)
    http = ModelHttpClient(choice.timeout, transport)

    if choice.provider == "anthropic":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        anthropic = AsyncAnthropic(
            api_key=choice.api_key, base_url=choice.base_url, max_retries=0, timeout=choice.timeout, http_client=http
        )
        settings = ModelSettings(max_tokens=LONGEST_ANTHROPIC_ANSWER, cache=True)
        return AnthropicModel(choice.name, provider=AnthropicProvider(anthropic_client=anthropic), settings=settings)

    if choice.provider == "google":
        from google.genai.types import HttpRetryOptions
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        once = HttpRetryOptions(attempts=1)
        google = GoogleProvider(api_key=choice.api_key, base_url=choice.base_url, retry_options=once, http_client=http)
        return GoogleModel(choice.name, provider=google)

    from chat_agent.llm.openai_formats import build_openai_model

    return build_openai_model(choice, http, use_responses)
