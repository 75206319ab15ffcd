"""Keeps a model address that a builder typed off private networks, as `http()` is kept."""

import asyncio

import httpx2
import requests
from requests_hardened.ip_filter import InvalidIPAddress, filter_host

from blueprint.runtime.limits import HTTP_BYTES
from blueprint.runtime.web import blocked_words


class Refused(Exception):
    """Its argument says why, in words."""


class GuardedTransport(httpx2.AsyncHTTPTransport):
    """Connects to the very address that it checked, so a name that changes its answer gains nothing."""

    def __init__(self, allowed_hosts: frozenset[str]) -> None:
        super().__init__()
        self._allowed_hosts = allowed_hosts

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url = request.url
        if not {url.host, url.netloc.decode()} & self._allowed_hosts:
            url = url.copy_with(host=await _public_address(request.url))
        # Uncompressed, so that the limit counts what will be held in memory.
        headers = request.headers.copy()
        headers["accept-encoding"] = "identity"
        extensions = {**request.extensions, "sni_hostname": request.url.raw_host.decode()}
        pinned = httpx2.Request(request.method, url, headers=headers, stream=request.stream, extensions=extensions)
        response, body = await super().handle_async_request(pinned), bytearray()
        try:
            async for chunk in response.aiter_raw():
                body += chunk
                if len(body) > HTTP_BYTES:
                    raise Refused(f"The model's answer was longer than {HTTP_BYTES // 1_000_000} MB.")
        finally:
            await response.aclose()
        response.headers.pop("content-encoding", None)
        return httpx2.Response(response.status_code, headers=response.headers, stream=httpx2.ByteStream(bytes(body)))


async def _public_address(url: httpx2.URL) -> str:
    try:
        found = await asyncio.to_thread(filter_host, url.raw_host.decode(), url.port or 0, allow_loopback=False)
    except InvalidIPAddress:
        raise Refused(blocked_words(url.host)) from None
    except requests.RequestException as error:
        raise httpx2.ConnectError(str(error)) from error
    return found.strip("[]")
