"""Names and values as an app's users read them."""

import re
from typing import Any

_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d):\d\d(\.\d+)?([+-]\d\d:\d\d)?")


def label_of(name: str) -> str:
    words = name.replace("_", " ").strip() or name
    return words[:1].upper() + words[1:]


def in_words(value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, list):
        return ("\n" if any(isinstance(item, dict | list) for item in value) else ", ").join(map(in_words, value))
    if isinstance(value, dict):
        return ", ".join(f"{label_of(key)}: {in_words(item)}" for key, item in value.items())
    return "" if value is None else str(value)


def cell_of(value: Any) -> str:
    moment = _TIMESTAMP.fullmatch(value) if isinstance(value, str) else None
    return f"{moment[1]} {moment[2]}" if moment else in_words(value)
