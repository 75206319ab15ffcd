"""Explains a failed model call to a builder, with advice on what to do."""

import re
from collections.abc import Sequence

from pydantic_ai import exceptions

from blueprint.common.text import clean_text, shorten
from chat_agent.llm.http_client import BadBody, Redirected, RequestRefused
from chat_agent.llm.settings import ModelChoice

LONGEST_WAIT_SECONDS = 60
TIME_OUTS = (TimeoutError, exceptions.ModelTimeoutError, exceptions.ModelRequestTimeout)
_TOOL_POSITION = re.compile(r"(?:function_?declarations|tools(?!\[\d+\]\.function_?decl))[.\[](\d+)", re.IGNORECASE)
_TOO_MANY_TOOLS = re.compile(
    r"(tools|function.declarations)\W.*(too long|maximum|at most)|at most \d+ (tools|funct)", re.I
)
_ASKS_FOR_RESPONSES = re.compile(
    r"v1/responses|\bresponses (api|endpoint)|not supported in the v1/chat/completions"
    r"|chatCompletion operation does not work|requested operation is unsupported",
    re.IGNORECASE,
)
_PAGE_TITLE = re.compile(r"<title>([^<]+)</title>", re.IGNORECASE)


def root_of(error: Exception) -> Exception:
    """Our own error under this one, if any: the providers' libraries wrap it as a failure to connect."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, BadBody | Redirected | RequestRefused):
        cause = cause.__cause__
    return cause if isinstance(cause, Exception) else error


def asks_for_responses(error: exceptions.ModelHTTPError) -> bool:
    """Whether this is OpenAI or Azure saying that the model, or its use of tools, needs the Responses API."""
    return error.status_code in (400, 404) and bool(_ASKS_FOR_RESPONSES.search(_server_words(error.body)))


def explain(error: Exception, tries: int, choice: ModelChoice, tools: Sequence[str]) -> str:
    after = f" after {tries} tries" if tries > 1 else ""
    if isinstance(error, exceptions.ModelHTTPError):
        words = _server_words(error.body)
        advice = _advice(error, choice) or _about_tools(words, tools)
        return f"The model's server answered HTTP {error.status_code}{after}: {_quote(words, choice)}{advice}"
    if isinstance(error, BadBody):
        began = _quote(_server_words(error.text), choice)
        return f"The model's answer could not be understood{after}: {error}. Check its address. It sent: {began}"
    if isinstance(error, RequestRefused):
        return str(error)
    if isinstance(error, Redirected):
        return (
            f"The model's server redirects to another host: {_quote(str(error), choice)} "
            "Nothing was sent there. If you trust it, make it the model's address."
        )
    if isinstance(error, TIME_OUTS):
        return (
            f"The model timed out{after}: no answer in {choice.timeout:g} seconds. "
            "Check that its server is up, or raise GREENROOM_TIMEOUT."
        )
    if isinstance(error, exceptions.ModelConnectionError):
        if error.phase == "read":
            return f"The model's server dropped the connection{after}. Check that it is running."
        return f"Could not connect to the model's server{after}. Check its address and that it is running."
    return f"The model's answer could not be understood: {_quote(str(error) or repr(error), choice)}"


def _advice(error: exceptions.ModelHTTPError, choice: ModelChoice) -> str:
    if isinstance(error, exceptions.ModelQuotaExceededError):
        return " The account's credit or quota is spent. Add to it with the provider."
    if isinstance(error, exceptions.ModelContextWindowExceededError):
        return " Shorten the instructions or what the tools return, or use a model with a larger context window."
    if error.status_code in (401, 403) or isinstance(error, exceptions.ModelAuthenticationError):
        return f" Check the API key in {choice.key_setting}."
    if error.status_code == 404:
        return f" Check the model's name (`{choice.name}`) and its address."
    if error.retry_after and error.retry_after > LONGEST_WAIT_SECONDS:
        return f" It asks for a wait of {error.retry_after:.0f} seconds. Run again later, or raise your quota."
    if error.status_code == 429:
        return " Run again later, or raise your rate limit or quota."
    return ""


def _about_tools(words: str, tools: Sequence[str]) -> str:
    """Servers point at a tool by its position, which a builder never sees."""
    found = _TOOL_POSITION.search(words)
    if found and int(found[1]) < len(tools):
        return f" That is the tool `{tools[int(found[1])]}`: change its parameters."
    if _TOO_MANY_TOOLS.search(words[:500]):
        return f" This role has {len(tools)} tools: give it fewer."
    if "does not support tools" in words or "--enable-auto-tool-choice" in words:
        return " For a model that cannot call tools, set GREENROOM_TOOL_CALLING=json."
    return ""


def _server_words(body: object) -> str:
    match body:
        case {"metadata": {"raw": str(upstream)}}:
            return upstream
        case {"error": inner} | {"message": inner} | {"detail": inner} if inner:
            return _server_words(inner)
        case [{"error": inner}]:
            return _server_words(inner)
        case str() if title := _PAGE_TITLE.search(body):
            return f"a web page titled “{title[1].strip()}”"
    return str(body or "no message")


def _quote(words: str, choice: ModelChoice) -> str:
    """The key is hidden first, so that shortening cannot leave half of it."""
    hidden = words.replace(choice.api_key, "[key]") if choice.api_key else words
    return clean_text(shorten(" ".join(hidden.split()), 400)).rstrip(".") + "."
