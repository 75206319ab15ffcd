"""Builds plain data from a YAML parser's events, keeping each value's line and each unquoted scalar as typed."""

import re
from typing import Any

from blueprint.common.problems import KeyPath
from blueprint.common.text import clean_text, shorten
from blueprint.spec import limits
from blueprint.spec.scalars import Unquoted
from blueprint.spec.yaml import doubts
from blueprint.spec.yaml.doubts import INVISIBLE, ODD_SPACES, visible
from blueprint.spec.yaml.events import NextEvent, UnreadableYaml, kind_of

_TAG = re.compile("tag:yaml.org,2002:(str|int|float|bool|null|timestamp|map|seq)")
_ODD_KEY = re.compile(f"^[{ODD_SPACES}]|[{ODD_SPACES}]$|[{INVISIBLE}]|:[{ODD_SPACES}]")
_CHARACTERS_A_VALUE = 100
TOO_DEEP = f"Values may nest at most {limits.YAML_DEPTH} deep."
TOO_MANY_VALUES = f"A file may hold at most {limits.YAML_VALUES:,} values, aliases included."


class Tree:
    """A file's data, with its mistakes and doubts by line. Raises UnreadableYaml."""

    def __init__(self, text: str, next_event: NextEvent) -> None:
        self.data: Any = None
        self.lines: dict[KeyPath, int] = {}
        self.text_lines: dict[KeyPath, int] = {}
        self.mistakes: list[tuple[int, str]] = []
        self.doubts: list[tuple[int, str]] = []
        self._text = text
        self._next = next_event
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        """Each anchor's value, how many values that holds, and how deep they nest."""
        self._unused_anchors: dict[str, int] = {}
        self._values = 0
        self._deepest = 0
        self._read_documents()

    def _read_documents(self) -> None:
        while kind_of(event := self._next()) != "StreamEndEvent":
            if kind_of(event) == "DocumentStartEvent":
                value = self._value(self._next(), ())
                if self.data and value:
                    raise UnreadableYaml(event.start_mark, "A second YAML document starts here. Keep one to a file.")
                self.data = self.data or value
        for anchor, line in self._unused_anchors.items():
            cause = f"`&{anchor}` is read as a YAML anchor, and left out."
            self.doubts.append((line, f"{cause} If it is part of the text, put the text in quotes."))

    def _value(self, event: Any, path: KeyPath) -> Any:
        kind = kind_of(event)
        values_before = self._values
        self.lines.setdefault(path, event.start_mark.line + 1)
        if kind == "AliasEvent":
            return self._alias(event, len(path))
        anchor = event.anchor
        deepest_outside = self._deepest
        if anchor:
            self._deepest = 0
        value: Any
        if kind == "ScalarEvent":
            value = self._scalar(event, path[-1] if path else None)
            self._count(event, 1 + len(value) // _CHARACTERS_A_VALUE, len(path))
            self.text_lines[path] = event.start_mark.line + (2 if event.style in ("|", ">") else 1)
            if anchor:
                self._unused_anchors[anchor] = event.start_mark.line + 1
        else:
            self._check_tag(event)
            self._count(event, 1, len(path))
            value = self._sequence(path) if kind == "SequenceStartEvent" else self._mapping(path, event.flow_style)
        if anchor:
            self._anchors[anchor] = (value, self._values - values_before, self._deepest - len(path))
            self._deepest = max(self._deepest, deepest_outside)
        return value

    def _scalar(self, event: Any, key: object) -> str:
        value: str = event.value
        style = event.style
        first, last = event.start_mark, event.end_mark
        doubt = mistake = None
        if not style:
            doubt = doubts.doubt_of_unquoted(value, self._text, first.index, last.index)
        elif style == '"' and not value.isprintable():
            # JSON writers escape an emoji as two surrogates, which YAML leaves apart.
            value = clean_text(value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass"))
            doubt = doubts.doubt_of_escapes(self._text[first.index : last.index])
            if doubts.is_broken_pattern(key, value):
                doubt, mistake = None, doubt
        if first.line != last.line and style != "|" and not mistake:
            mistake = doubts.harm_of_joining_lines(key, value, self._text[first.index : last.index])
        if doubt:
            self.doubts.append((first.line + 1, doubt))
        if mistake:
            self.mistakes.append((first.line + 1, mistake))
        if event.tag:
            self._check_tag(event)
            return value if style or str(event.tag).endswith(":str") else Unquoted(value)
        return value if style else Unquoted(value)

    def _check_tag(self, event: Any) -> None:
        if event.tag and not _TAG.fullmatch(str(event.tag)):
            raise UnreadableYaml(event.start_mark, "Text that starts with `!` needs quotes.")

    def _sequence(self, path: KeyPath) -> list[Any]:
        items: list[Any] = []
        while kind_of(event := self._next()) != "SequenceEndEvent":
            items.append(self._value(event, (*path, len(items))))
        return items

    def _mapping(self, path: KeyPath, in_braces: bool) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        value = None
        while kind_of(event := self._next()) != "MappingEndEvent":
            if kind_of(event) != "ScalarEvent":
                raise UnreadableYaml(event.start_mark, "Text that starts with `{`, `[` or `*` needs quotes.")
            key = str(self._scalar(event, None))
            line = event.start_mark.line + 1
            if not event.style and not key.isascii() and _ODD_KEY.search(key):
                cause = f"The key `{visible(key)}` holds a character that cannot be seen."
                raise UnreadableYaml(event.start_mark, f"{cause} Type it again, and the spaces around it.")
            place = (*path, key)
            previous = value
            self.lines.setdefault(place, line)
            value = self._value(self._next(), place)
            stray = self._stray_text(event, previous) if in_braces and value == "" else None
            if stray:
                self.mistakes.append((line, stray))
            elif value == "" and isinstance(value, Unquoted) and path[-1:] == ("args",) and "expect" in path:
                advice = "Give it one, write `null`, or leave it out to accept any value."
                self.mistakes.append((line, f"The argument `{key}` has no value. {advice}"))
            elif key in own:
                advice = "Keep one, or if a new item starts here, put `- ` before it."
                self.mistakes.append((line, f"`{key}` is given twice: here and on line {self.lines[place]}. {advice}"))
            elif key != "<<" or event.style:
                own[key] = value
            else:
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise UnreadableYaml(event.start_mark, "`<<` takes a group of keys, such as `<<: *defaults`.")
                    merged = source | merged
        return merged | own if merged else own

    def _stray_text(self, key: Any, previous: object) -> str | None:
        """In braces, words with no colon after them are a key with no value."""
        if key.style or self._text[key.end_mark.index : key.end_mark.index + 20].lstrip().startswith(":"):
            return None
        if re.match(r"[\w$]+[:：]", key.value):
            return f"A key ends with a plain colon and a space. Write `{re.sub('[:：] *', ': ', key.value, count=1)}`."
        if previous and isinstance(previous, Unquoted):
            cause = f"Inside `{{ }}` a comma ends the text, so `{shorten(key.value, 40)}` is cut off."
            return f"{cause} Put text that holds a comma in quotes."
        return None

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            message = f"Nothing above is marked `&{event.anchor}`. Text that starts with `*` needs quotes."
            raise UnreadableYaml(event.start_mark, message)
        value, size, height = self._anchors[event.anchor]
        self._unused_anchors.pop(event.anchor, None)
        self._count(event, size, depth + height)
        return value

    def _count(self, event: Any, values: int, depth: int) -> None:
        self._values += values
        if self._values > limits.YAML_VALUES:
            raise UnreadableYaml(event.start_mark, TOO_MANY_VALUES)
        if depth > self._deepest:
            self._deepest = depth
            if depth > limits.YAML_DEPTH:
                raise UnreadableYaml(event.start_mark, TOO_DEEP)
