"""Writes plain data as YAML that reads back the same.

The libraries' Python emitters take seconds over a large set, and their C emitter cannot indent a list under its key.
"""

import re
from collections.abc import Iterator
from typing import Any

from blueprint.spec.scalars import TypedNumber, Unquoted, resolve

_BLOCK_SAFE = re.compile(r"\S.*[^\n]\n?", re.DOTALL)
_PUNCTUATED = re.compile(r"""^[-?:,\[\]{}#&*!|>'"%@`“”‘’„ ]|^\.\.\.|: | #|[: ]$""")
_PUNCTUATED_IN_BRACKETS = re.compile(r"[,\[\]{}:?]")
# Editors and other tools would take these for numbers, dates or operators.
_TYPED_ELSEWHERE = re.compile(r"[-+.]?\d[\da-fA-FoxTZ_.:+-]*|\d{4}-\d\d-\d\d \d\d?:\d\d:.*|[-+]?\.(?i:inf|nan)|<<|=")
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t", "\r": "\\r"}
_LONGEST_SIMPLE_KEY = 250


def write_yaml(data: dict[str, Any] | list[Any], *, one_line: bool = False) -> str:
    return _inline(data) + "\n" if one_line or not data else "".join(_block(data, "", ""))


def _block(data: dict[str, Any] | list[Any], first_margin: str, margin: str) -> Iterator[str]:
    inner, start = margin + "  ", first_margin
    if isinstance(data, dict):
        for key, value in data.items():
            lead = start + _key(_scalar(key), f"\n{margin}")
            if value and isinstance(value, dict | list):
                yield lead + "\n"
                yield from _block(value, inner, inner)
            else:
                yield f"{lead} {_leaf(value, inner)}\n"
            start = margin
        return
    for value in data:
        if value and isinstance(value, dict | list):
            yield from _block(value, start + "- ", inner)
        else:
            yield f"{start}- {_leaf(value, inner)}\n"
        start = margin


def _key(written: str, gap: str) -> str:
    return f"{written}:" if len(written) <= _LONGEST_SIMPLE_KEY else f"? {written}{gap}:"


def _leaf(value: Any, margin: str) -> str:
    if not isinstance(value, str):
        return _inline(value)
    if "\n" in value and _BLOCK_SAFE.fullmatch(value) and re.sub("[\n\t]", "", value).isprintable():
        lines = [line and margin + line for line in value.removesuffix("\n").split("\n")]
        return "\n".join(["|" if value.endswith("\n") else "|-", *lines])
    return _scalar(value)


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(_inline(key), ' ')} {_inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_inline, value)) + "]"
    return _scalar(value, in_brackets=True)


def _scalar(value: object, *, in_brackets: bool = False) -> str:
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, TypedNumber):
        return value.text
    if isinstance(value, int | float) and resolve(Unquoted(repr(value))) == value:
        return repr(value)
    text = str(value)
    if not text.isprintable() or resolve(Unquoted(text)) != text:
        return '"' + "".join(map(_escaped, text)) + '"'
    is_punctuated = _PUNCTUATED.search(text) or (in_brackets and _PUNCTUATED_IN_BRACKETS.search(text))
    if is_punctuated or _TYPED_ELSEWHERE.fullmatch(text):
        return "'" + text.replace("'", "''") + "'"
    return text


def _escaped(character: str) -> str:
    if character in _ESCAPES or character.isprintable():
        return _ESCAPES.get(character, character)
    return f"\\u{ord(character):04X}" if character <= "\uffff" else f"\\U{ord(character):08X}"
