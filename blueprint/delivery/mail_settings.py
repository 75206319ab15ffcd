"""The mail server that EMAIL_URL names."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import parse_qs, unquote, urlsplit

from blueprint.common.problems import UsageError
from blueprint.common.text import is_email

_PORTS = {"smtp": 25, "smtp+tls": 587, "smtps": 465, "smtp+ssl": 465}
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True)
class MailServer:
    host: str
    port: int
    username: str
    password: str = field(repr=False)
    use_tls: bool
    use_ssl: bool
    sender: str

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self | None:
        url = environment.get("EMAIL_URL", "").strip()
        if not url:
            return None
        try:
            parts = urlsplit(url)
            host, port = parts.hostname, parts.port or _PORTS[parts.scheme]
        except (ValueError, KeyError):
            host = None
        if not host or parts.scheme not in _PORTS:
            raise UsageError("EMAIL_URL is written smtp://HOST:PORT, or smtp+tls:// or smtps://, with USER:PASSWORD@.")
        sender = environment.get("GREENROOM_EMAIL_FROM", "").strip() or "greenroom@greenroom.localhost"
        if not is_email(sender):
            raise UsageError(f"GREENROOM_EMAIL_FROM is one email address, not `{sender}`.")
        flags = {name.lower() for name, values in parse_qs(parts.query).items() if values[0].lower() in ("true", "1")}
        use_ssl = parts.scheme in ("smtps", "smtp+ssl") or "ssl" in flags
        # A password never crosses a network in the clear.
        wants_tls = parts.scheme == "smtp+tls" or "tls" in flags or (bool(parts.password) and host not in _LOOPBACK)
        username, password = unquote(parts.username or ""), unquote(parts.password or "")
        return cls(host, port, username, password, wants_tls and not use_ssl, use_ssl, sender)
