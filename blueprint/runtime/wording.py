"""Shows a value, or a check's matcher, inside a sentence for a builder."""

from typing import Any

from blueprint.common.text import shorten
from blueprint.runtime.values import dump_json


def quote(text: str, limit: int = 300) -> str:
    return f"“{shorten(' '.join(text.split()), limit)}”"


def show(value: Any) -> str:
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
