"""SQL that makes or looks for tables as it runs, so that the migrations alone do not say what it will find."""

import re
from collections.abc import Iterable

_NAME = r"""(?:(?:\w+|"[^"]+")\.)?(\w+|"[^"]+")"""
_KIND = r"(?:table|view|function|procedure|type|domain|sequence|schema)"
_CREATE = rf"\bcreate\s+(?:\w+\s+){{0,4}}?{_KIND}\b\s*(?:if\s+not\s+exists\b\s*)?"
_ALTER = rf"\balter\s+{_KIND}\b\s*(?:if\s+exists\s+)?(?:only\s+)?"
_MADE = re.compile(rf"{_CREATE}{_NAME}|{_ALTER}{_NAME}\s+(?:add|rename|alter)\b|\brename\s+to\s+{_NAME}", re.I)
_SELECTED_INTO = re.compile(
    rf"\b(?:insert|merge)\s+into\b|\binto\s+(?:(?:temp|temporary|unlogged|table)\s+)*{_NAME}", re.I
)
_UNPREDICTABLE = re.compile(
    rf"""(?:{_CREATE}|{_ALTER})[\w."]*(?:$|['%{{])  # the name is put together as the code runs
    | \bcreate\s+extension\b | \bsearch_path\b | \bset\s+(?:local\s+)?schema\b
    | \bto_reg\w+ | \binformation_schema\b | \bpg_(?:class|tables|views|attribute|proc|type|enum|extension)\b""",
    re.I | re.X,
)


def names_made_by(texts: Iterable[str]) -> set[str]:
    return {name.strip('"').lower() for text in texts for names in _MADE.findall(text) for name in names if name}


def names_selected_into(texts: Iterable[str]) -> set[str]:
    """Not for a function's body, where `into` names a variable."""
    queries = [text for text in texts if re.search(r"(?i)\bselect\b", text)]
    return {name.strip('"').lower() for text in queries for name in _SELECTED_INTO.findall(text) if name}


def is_unpredictable(texts: Iterable[str]) -> bool:
    """Whether the code may first ask what exists, or make something whose name cannot be read from it."""
    return any(_UNPREDICTABLE.search(text) for text in texts)
