"""Middleware that finds the client's address, sets the security headers, and refuses a request that is too large."""

from contextlib import suppress
from ipaddress import IPv6Address, IPv6Network, ip_address

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from blueprint.site.errors import portal_context

_CHUNK_BYTES = 1_000_000
_MOST_CHUNKS_DISCARDED = 2_000
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Permissions-Policy": "camera=(), geolocation=(), microphone=(), payment=()",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class AddressAndHeaders(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> None:
        forwarded_for = request.META.get("HTTP_X_FORWARDED_FOR", "")
        request.META["REMOTE_ADDR"] = client_address(request.META["REMOTE_ADDR"], forwarded_for, settings.PROXIES)

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        for name, value in _HEADERS.items():
            response[name] = value
        return response


class RefuseOversize(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        length = request.headers.get("Content-Length", "")
        most = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if not length.isdecimal() or int(length) <= most:
            return None
        # A client that is still sending would see a broken connection, and not the answer.
        for _ in range(_MOST_CHUNKS_DISCARDED):
            if not request.read(_CHUNK_BYTES):
                break
        message = f"A push or an upload may be at most {most // 1_000_000} MB. Nothing was changed."
        if request.path.startswith("/api/"):
            return JsonResponse({"detail": message}, status=413)
        return HttpResponse(render_to_string("413.html", {"message": message, **portal_context(request)}), status=413)


def client_address(peer: str, forwarded_for: str, proxies: int) -> str:
    """Each proxy adds to the end of X-Forwarded-For. Whatever comes before their entries is the client's own claim."""
    hops = [*forwarded_for.split(","), peer]
    with suppress(IndexError, ValueError):
        address = ip_address(_without_port(hops[-1 - proxies].strip()))
        if isinstance(address, IPv6Address):
            # One subscriber holds a whole /64.
            return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False).network_address)
        return str(address)
    return peer


def _without_port(hop: str) -> str:
    if hop.startswith("["):
        return hop[1:].partition("]")[0]
    return hop.partition(":")[0] if hop.count(":") == 1 else hop
