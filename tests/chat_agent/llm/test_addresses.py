"""Azure's addresses, and models that need the Responses API behind any address."""

import pytest

from chat_agent.llm.addresses import read_address
from chat_agent.llm.model import Model
from chat_agent.llm.settings import ModelSettings
from tests.support.model_formats import output_text, responses
from tests.support.scripted_model import reply
from tests.support.servers import Response

AZURE = "https://shop.openai.azure.com"
DATED = "?api-version=2025-04-01-preview"
NEEDS_RESPONSES = Response(
    400,
    {"error": {"message": "Function tools with reasoning_effort are not supported. Please use /v1/responses instead."}},
)


@pytest.mark.parametrize(
    ("given", "path", "is_dated"),
    [
        ("/", "/openai/v1", False),
        (f"/openai{DATED}", "/openai/v1", False),
        (f"/openai/v1/{DATED}", "/openai/v1", False),
        ("/openai/v1/chat/completions", "/openai/v1", False),
        ("/openai/v1/responses", "/openai/v1", False),
        ("/api/projects/shop", "/api/projects/shop/openai/v1", False),
        ("/openai/deployments/d", "/openai/v1", False),
        (f"/openai/deployments/d/chat/completions{DATED}", "/openai/deployments/d", True),
        (f"/openai/responses{DATED}", "/openai", True),
        (f"/models/chat/completions{DATED}", "/models", True),
    ],
)
def test_azures_addresses_are_read_as_its_portal_shows_them(given, path, is_dated):
    address = read_address(AZURE + given, for_responses=False)
    assert (address.base_url, bool(address.query), address.is_azure) == (AZURE + path, is_dated, True)


@pytest.fixture
def reach(provider):
    def reach(path, key="the-key", name="any"):
        served = provider(name="addressed").answers(reply("Ok."))
        url = served.server.url + path
        settings = {"GREENROOM_BASE_URL": url, "GREENROOM_API_KEY": key}
        if name.startswith("openai:"):
            settings = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": key}
        served.model = Model(ModelSettings.from_environment(settings | {"GREENROOM_MODEL": name}).agent)
        return served

    return reach


@pytest.mark.parametrize(
    ("path", "key", "header"),
    [(f"/openai/deployments/d{DATED}", "k", "k"), (f"/openai/deployments/d{DATED}", "eyJa", None), ("/v1", "k", None)],
)
def test_azure_gets_a_key_in_its_own_header_but_not_a_token(reach, path, key, header):
    served = reach(path, key)
    served.chat().say("Go")
    headers = served.server.requests[0].headers
    assert (headers.get("api-key"), headers["authorization"]) == (header, f"Bearer {key}")


@pytest.mark.parametrize(
    ("path", "then", "name"), [("/v1", "/v1", "any"), (f"/openai/deployments/d{DATED}", "/openai/v1", "d")]
)
def test_a_server_that_asks_for_the_responses_api_gets_it_from_then_on(reach, path, then, name):
    thinking = {"type": "reasoning", "id": "rs_1", "summary": []}
    served = reach(path).answers(NEEDS_RESPONSES, responses(thinking, output_text("Ok.") | {"phase": "final_answer"}))
    chat = served.chat()
    assert [chat.say("Go").text, chat.say("Again").text] == ["Ok.", "Ok."]
    assert [request.path for request in served.server.requests[1:]] == [f"{then}/responses"] * 2
    assert (served.sent["model"], served.sent["store"], served.meter.usage.calls) == (name, False, 2)
    assert ("final_answer" in str(served.sent), "rs_1" in str(served.sent)) == (True, False)


def test_a_gateway_with_no_responses_api_is_quoted_for_its_first_refusal(reach):
    assert "Please use /v1/responses" in reach("/v1").answers(NEEDS_RESPONSES, Response(404)).error()


@pytest.mark.parametrize(
    ("path", "name"),
    [("/openai/v1/responses", "gpt-6.1-terra"), (f"/openai/deployments/gpt-6.1-terra{DATED}", "openai:gpt-6.1-terra")],
)
def test_only_openai_itself_gets_its_cache_options(reach, path, name):
    served = reach(path, name=name).answers(responses(output_text("Ok.")))
    chat = served.chat()
    chat.say("Go")
    chat.say("Again")
    assert {request.path for request in served.server.requests} == {"/openai/v1/responses"}
    assert "prompt_cache" not in str(served.sent)
