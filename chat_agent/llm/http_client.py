"""The HTTP client under every provider's library. It catches what those libraries take on trust."""

import json
import ssl
from functools import cache
from typing import Any

import httpx2

from chat_agent.llm import completions

_STATUS_OF_ERROR = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "insufficient_quota": 429,
    "rate_limit_error": 429,
    "overloaded_error": 529,
}


class BadBody(Exception):
    """A 200 that holds no answer, as from a proxy or a server that broke off. Another try may do better."""

    def __init__(self, problem: str, text: str) -> None:
        super().__init__(problem)
        self.text = text


class Redirected(Exception):
    """A redirect to another host, which was not followed. Its argument is that host."""


class RequestRefused(Exception):
    """A request that Greenroom itself stops. Its argument says why, in words."""


@cache
def tls_context() -> ssl.SSLContext:
    """One for every client: reading the certificates takes as long as ten calls."""
    return httpx2.create_ssl_context()


class ModelHttpClient(httpx2.AsyncClient):
    def __init__(self, timeout: float, transport: httpx2.AsyncBaseTransport | None) -> None:
        """With a `transport`, the proxy settings in the operator's environment are not used."""
        hooks = {"response": [_stay_on_this_host]}
        super().__init__(
            timeout=timeout, follow_redirects=True, event_hooks=hooks, transport=transport, verify=tls_context()
        )

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        response = await super().send(request, **options)
        if not response.is_success:
            return response
        await response.aread()
        is_completion = request.url.path.endswith("/chat/completions")
        body = _body_of(response, is_completion)
        error = _error_in(body)
        if error:
            return _rewritten(response, _status_of(error), {"error": error})
        if not is_completion:
            return response
        try:
            return _rewritten(response, response.status_code, completions.normalized(body))
        except (AttributeError, LookupError, TypeError):
            raise BadBody("it is not a chat completion", response.text) from None


async def _stay_on_this_host(response: httpx2.Response) -> None:
    """A redirect would carry the conversation along, and any key that is not in `Authorization`."""
    if response.has_redirect_location:
        here = response.request.url
        there = here.join(response.headers["location"])
        if (there.host, there.port) != (here.host, here.port) or there.scheme not in (here.scheme, "https"):
            raise Redirected(f"{there.scheme}://{there.netloc.decode()}")


def _body_of(response: httpx2.Response, is_completion: bool) -> dict[str, Any]:
    text = response.content.decode("utf-8-sig", "replace")
    try:
        body = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        if not text.lstrip().startswith(("data:", "event:", ":")):
            raise BadBody("it is not whole JSON", text) from None
        body = completions.from_stream(text) if is_completion else None
        if body is None:
            raise BadBody("it is a stream, not one whole answer", text) from None
    if not isinstance(body, dict):
        raise BadBody("it is not a JSON object", text)
    return body


def _error_in(body: dict[str, Any]) -> Any:
    match body:
        case {"error": error} if error:
            return error
        case {"choices": [{"error": error}, *_]}:
            return error
        case {"object": "error"}:
            return body
    return None


def _status_of(error: Any) -> int:
    """The status that the error would have come with, had the server not already sent a 200."""
    said = [str(error.get(key)) for key in ("code", "status", "type")] if isinstance(error, dict) else []
    for word in said:
        if len(word) == 3 and word.isdecimal() and word[0] in "45":
            return int(word)
    return next((_STATUS_OF_ERROR[word] for word in said if word in _STATUS_OF_ERROR), 502)


def _rewritten(response: httpx2.Response, status: int, body: dict[str, Any]) -> httpx2.Response:
    rewritten = httpx2.Response(status, content=json.dumps(body).encode(), request=response.request)
    rewritten.headers = response.headers
    rewritten.headers["content-type"] = "application/json"
    rewritten.elapsed = response.elapsed
    return rewritten
