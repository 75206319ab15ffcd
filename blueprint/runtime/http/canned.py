"""Which canned answer a request gets. Addresses are compared by what they mean, not by how they are spelt."""

import difflib
import ipaddress
import posixpath
import re
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Self
from urllib.parse import unquote

import requests

from blueprint.runtime.errors import Fault
from blueprint.runtime.http.web_settings import READING_METHODS, CannedAnswer
from blueprint.runtime.secrets import without_credentials

_PARTS = re.compile(r"(?P<scheme>[^:]*)://(?P<authority>[^/?#\\]*)(?P<path>[^?#]*)\??(?P<query>[^#]*)")
_HOST_AND_PORT = re.compile(r"(?:.*@)?(?P<host>.*?)(?::(?P<port>[0-9]{0,9}))?", re.DOTALL)
# An entry such as `https://` or `https://api.` names no whole host. A locked case has these where a secret began.
_UNFINISHED = re.compile(r"\w+://(?:[^./?#\[:]*|[^/?#]*[.:_@-]|[^/?#@\[:]*:[^/?#@]*[^/?#@0-9][^/?#@]*)")
_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class _ParsedUrl:
    scheme: str
    host: str
    port: int
    path: str
    query: tuple[str, ...]
    """Each is `key=value`, decoded."""

    @classmethod
    def of(cls, url: str) -> Self:
        prepared = requests.PreparedRequest()
        with suppress(requests.RequestException, ValueError):
            prepared.prepare_url(url.strip(), None)
        parts = _PARTS.match(prepared.url or url)
        assert parts
        server = _HOST_AND_PORT.fullmatch(parts["authority"])
        assert server
        scheme = parts["scheme"].lower()
        port = int(server["port"] or _DEFAULT_PORTS[scheme])
        # A builder who types `?to=+1555` means a plus, and one who types `?q=a+b` a space.
        query = tuple(_decoded(pair).replace("+", " ") for pair in parts["query"].split("&") if pair)
        return cls(scheme, _plain_host(server["host"]), port, _plain_path(parts["path"]), query)

    def starts_with(self, entry: Self) -> bool:
        if (self.scheme, self.host, self.port) != (entry.scheme, entry.host, entry.port):
            return False
        if not entry.query:
            return f"{self.path}/".startswith(entry.path)
        *whole, last = entry.query
        return (
            self.path.rstrip("/") == entry.path.rstrip("/")
            and all(pair in self.query for pair in whole)
            and any(pair.startswith(last) for pair in self.query)
        )


_entry_address = lru_cache(maxsize=4096)(_ParsedUrl.of)


def longest_match(entries: Sequence[CannedAnswer], method: str, url: str) -> CannedAnswer | None:
    address = _ParsedUrl.of(url)

    def matches(entry: CannedAnswer) -> bool:
        if entry.method not in (None, method):
            return False
        if _UNFINISHED.fullmatch(entry.url) and _text_starts_with(url, entry.url):
            return True
        return address.starts_with(_entry_address(entry.url))

    def length(entry: CannedAnswer) -> tuple[int, ...]:
        start = _entry_address(entry.url)
        # The last part only decides between entries such as `/jobs` and `/jobs/`.
        as_written = len(start.path) if address.path.startswith(start.path) else 0
        return len(start.path.rstrip("/")), len("&".join(start.query)), len(start.host), as_written

    return max(filter(matches, entries), key=length, default=None)


def refuse_near_miss(entries: Sequence[CannedAnswer], method: str, url: str) -> None:
    """Raise Fault for a request that matches no entry, if it could change something on a canned host."""
    if method in READING_METHODS:
        return
    address = _ParsedUrl.of(url)
    shown = without_credentials(url)
    on_the_host = [entry for entry in entries if _is_for_host(entry, address.host, url)]
    if all(entry.real for entry in on_the_host):
        return

    def nearness(entry: CannedAnswer) -> tuple[float, ...]:
        other = _entry_address(entry.url)
        paths = difflib.SequenceMatcher(None, address.path[:500], other.path[:500]).ratio()
        return paths, len(set(address.query) & set(other.query)), entry.method in (None, method)

    nearest = max(on_the_host, key=nearness)
    named = f"{nearest.method or ''} {without_credentials(nearest.url)}".strip()
    raise Fault(
        f"{method} {shown} was not sent: the set has canned answers for that host, and none of them matches. "
        f"The nearest is {named}. Add an answer for this request, or an entry with `real: true` to let it through."
    )


def _is_for_host(entry: CannedAnswer, host: str, url: str) -> bool:
    """On any port, over http or https. An entry that stops inside the host's name counts too."""
    return _entry_address(entry.url).host in (host, "") or _text_starts_with(url, entry.url)


def _text_starts_with(url: str, start: str) -> bool:
    return any(unquote(each).lower().startswith(unquote(start).lower()) for each in (url, without_credentials(url)))


def _plain_host(host: str) -> str:
    name = _decoded(host).lower().rstrip(".")
    with suppress(OSError, ValueError):
        return socket.inet_ntoa(socket.inet_aton(name))
    with suppress(ValueError):
        number = ipaddress.IPv6Address(name.strip("[]"))
        return str(number.ipv4_mapped or number)
    return name


def _plain_path(path: str) -> str:
    """With no dot segments or doubled slashes. A final slash is kept."""
    decoded = _decoded(path)
    plain = posixpath.normpath("/" + decoded.lstrip("/"))
    return plain.rstrip("/") + "/" if decoded.endswith("/") else plain


def _decoded(text: str) -> str:
    return unquote(text, errors="surrogateescape")
