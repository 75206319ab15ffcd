"""What a check is given, and what it gives back."""

from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo

from blueprint.runtime.changes import Change
from blueprint.runtime.values import dump_json
from blueprint.spec.text import plural, shorten
from chat_agent.transcript import Transcript


@dataclass(frozen=True)
class Evidence:
    transcript: Transcript
    """One turn, or the whole conversation."""
    changes: list[Change]
    zone: ZoneInfo


@dataclass(frozen=True)
class Finding:
    held: bool
    detail: str
    invented: tuple[dict[str, Any], ...] = ()
    unconfirmed: bool = False


class CannotCheck(Exception):
    """The check could not run, so it has neither held nor failed."""

    def __init__(self, message: str, raw_answer: str | None = None) -> None:
        super().__init__(message)
        self.raw_answer = raw_answer


def quote(text: str, limit: int = 300) -> str:
    return f"“{shorten(' '.join(text.split()), limit)}”"


def show(value: Any) -> str:
    """A value in a builder's words."""
    match value:
        case {"$contains": str(text)}:
            return f"text containing {quote(text)}"
        case {"$matches": str(pattern)}:
            return f"text matching {quote(pattern)}"
        case dict():
            return "{" + show_fields(value) + "}"
        case list():
            return shorten("[" + ", ".join(map(show, value[:50])) + "]", 400)
        case str() if value.isprintable() and value.split() == [value] and value not in ("null", "true", "false"):
            return shorten(value, 200)
        case str():
            return f"“{shorten(value, 200)}”"
    return dump_json(value)


def show_fields(fields: dict[str, Any]) -> str:
    return shorten(", ".join(f"{name}: {show(value)}" for name, value in fields.items()), 400)


def show_times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count) or plural(count, "time")


def show_list(items: list[str]) -> str:
    return "; ".join(items[:5]) + (f"; and {len(items) - 5} more" if len(items) > 5 else "")
