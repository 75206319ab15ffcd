"""Reads YAML into plain data, keeping each value's line and each unquoted scalar as typed."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from blueprint.spec import limits
from blueprint.spec.base import Spec
from blueprint.spec.problems import InvalidData, InvalidFiles, KeyPath, Mistake, Problem
from blueprint.spec.scalars import Unquoted
from blueprint.spec.text import clean_text, unix_newlines

S = TypeVar("S", bound=Spec)


@dataclass(frozen=True)
class Document:
    file: str
    data: Any
    lines: dict[KeyPath, int]
    text_lines: dict[KeyPath, int]
    """Where a scalar's text starts, which for a block is the line after its key."""

    def parse(self, model: type[S]) -> S:
        try:
            return model.parse(self.data)
        except InvalidData as error:
            raise InvalidFiles(self.locate(error.mistakes)) from None

    def locate(self, mistakes: Iterable[Mistake]) -> list[Problem]:
        problems = [Problem(self.file, self._line(mistake.path), mistake.message) for mistake in mistakes]
        return sorted(problems, key=lambda problem: problem.line or 0)

    def _line(self, path: KeyPath) -> int:
        while path and path not in self.lines:
            path = path[:-1]
        return self.lines.get(path, 1)


def read_yaml(file: str, text: str) -> Document:
    if len(text) > limits.YAML_BYTES:
        raise InvalidFiles([Problem(file, None, f"A YAML file may be at most {limits.YAML_BYTES:,} bytes.")])
    text = unix_newlines(text).removeprefix("\ufeff")
    # The C parser is several times faster. The pure one accepts more (`{at: 12:30}`) and explains better.
    with suppress(YAMLError):
        return _Reader(file, YAML(typ="safe").parse(text)).document()
    try:
        return _Reader(file, YAML(typ="safe", pure=True).parse(text)).document()
    except MarkedYAMLError as error:
        raise InvalidFiles([_syntax_problem(file, text, error)]) from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        message = f"This line holds the control character U+{error.character:04X}. Remove it."
        raise InvalidFiles([Problem(file, line, message)]) from None


def _syntax_problem(file: str, text: str, error: MarkedYAMLError) -> Problem:
    unclosed = re.search("quoted scalar|flow|simple key", error.context or "") and error.context_mark
    mark = unclosed or error.problem_mark
    lines = text.split("\n")
    line = lines[min(mark.line, len(lines) - 1)]
    if re.match(r" *\t", line):
        advice = "YAML is indented with spaces, and this line has a tab."
    elif "mapping values are not allowed" in (error.problem or ""):
        advice = "Check this line's indentation, and put text that holds `: ` in quotes."
    elif unclosed:
        advice = "Check that quotes and brackets are closed, and that each key has a colon after it."
    else:
        advice = "Check the indentation, and put text that starts with punctuation in quotes."
    return Problem(file, mark.line + 1, f"This is not valid YAML ({error.problem}). {advice}")


class _Reader:
    def __init__(self, file: str, stream: Iterator[Any]) -> None:
        self._file = file
        self._stream = stream
        self._lines: dict[KeyPath, int] = {}
        self._text_lines: dict[KeyPath, int] = {}
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0
        self._duplicates: list[Problem] = []

    def document(self) -> Document:
        data = None
        for event in self._stream:
            if isinstance(event, events.DocumentStartEvent):
                value = self._value(next(self._stream), ())
                if data and value:
                    self._refuse(event, "A second YAML document starts here. Keep one to a file.")
                data = data or value
        if not data:
            raise InvalidFiles([Problem(self._file, 1, "The file is empty.")])
        if self._duplicates:
            raise InvalidFiles(self._duplicates)
        return Document(self._file, data, self._lines, self._text_lines)

    def _value(self, event: Any, path: KeyPath) -> Any:
        if len(path) > limits.YAML_DEPTH:
            self._refuse(event, f"Values may nest at most {limits.YAML_DEPTH} deep.")
        self._lines.setdefault(path, event.start_mark.line + 1)
        if isinstance(event, events.AliasEvent):
            return self._alias(event)
        before = self._values
        self._count(event, 1)
        value: Any
        if isinstance(event, events.ScalarEvent):
            value = self._scalar(event)
            self._count(event, len(value) // 100)
            self._text_lines[path] = event.start_mark.line + (2 if event.style in ("|", ">") else 1)
        elif isinstance(event, events.SequenceStartEvent):
            value = []
            while not isinstance(item := next(self._stream), events.SequenceEndEvent):
                value.append(self._value(item, (*path, len(value))))
        else:
            value = self._mapping(path)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._values - before)
        return value

    def _scalar(self, event: Any) -> str:
        # JSON writers escape an emoji as two surrogates, which YAML leaves apart.
        text = clean_text(event.value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass"))
        if event.tag and not str(event.tag).startswith("tag:yaml.org,2002:"):
            self._refuse(event, "Text that starts with `!` needs quotes.")
        return text if event.style or str(event.tag).endswith(":str") else Unquoted(text)

    def _mapping(self, path: KeyPath) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while not isinstance(event := next(self._stream), events.MappingEndEvent):
            if not isinstance(event, events.ScalarEvent):
                self._refuse(event, "Text that starts with `{` or `[` needs quotes.")
            key, line = str(self._scalar(event)), event.start_mark.line + 1
            if key in own:
                message = f"`{key}` is given twice: here and on line {self._lines[(*path, key)]}."
                self._duplicates.append(Problem(self._file, line, message))
            self._lines.setdefault((*path, key), line)
            value = self._value(next(self._stream), (*path, key))
            if key != "<<" or event.style:
                own[key] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    self._refuse(event, "`<<` takes a group of keys, such as `<<: *defaults`.")
                merged = source | merged
        return merged | own

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            self._refuse(event, f"Nothing above is marked `&{event.anchor}`. Text that starts with `*` needs quotes.")
        value, size = self._anchors[event.anchor]
        self._count(event, size)
        return value

    def _count(self, event: Any, values: int) -> None:
        self._values += values
        if self._values > limits.YAML_VALUES:
            self._refuse(event, f"A file may hold at most {limits.YAML_VALUES:,} values, aliases included.")

    def _refuse(self, event: Any, message: str) -> NoReturn:
        raise InvalidFiles([Problem(self._file, event.start_mark.line + 1, message)])
