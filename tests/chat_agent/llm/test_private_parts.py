"""The private parts of libraries that we rely on. A renamed one would otherwise be skipped without a word."""

import pytest
from openai import AsyncOpenAI
from pydantic_ai.models.openai import OpenAIChatModel

from chat_agent.llm.chat_completions_model import CachingChatCompletionsModel, ChatCompletionsModel


@pytest.mark.parametrize("name", ["_process_response", "_map_model_response", "_map_messages"])
def test_pydantic_ai_still_has_the_method_that_we_override(name):
    assert name in vars(ChatCompletionsModel) | vars(CachingChatCompletionsModel)
    assert callable(getattr(OpenAIChatModel, name))


def test_openai_still_keeps_the_environment_s_headers_where_we_clear_them(monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: private")
    client = AsyncOpenAI(api_key="key", base_url="http://127.0.0.1")
    assert client.default_headers["X-Gateway-Key"] == "private"
    client._custom_headers = {}
    assert "X-Gateway-Key" not in client.default_headers
