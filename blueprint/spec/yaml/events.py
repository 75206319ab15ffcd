"""Turns YAML text into parser events. They come from either of two libraries, so they are told apart by name."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import yaml

from blueprint.spec import limits

T = TypeVar("T")
NextEvent = Callable[[], Any]

_MOST_CHARACTERS_READ_SLOWLY = 50_000


class UnreadableYaml(Exception):
    """A mistake at which reading has to stop."""

    def __init__(self, mark: Any, message: str) -> None:
        self.line: int = mark.line + 1
        self.message = message


def read_events(text: str, build: Callable[[NextEvent], T]) -> T:
    """What `build` makes of the text's events. Raises PyYAML's MarkedYAMLError if the text is not YAML.

    libyaml reads nearly every file. ruamel is many times slower, and is asked only about what libyaml refuses, because
    some of that is valid: `{a:}`, `[:id]`, code that starts with a tab, and an emoji as JSON writers escape it.
    """
    try:
        return build(yaml.CBaseLoader(text).get_event)
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem) or not _is_worth_reading_slowly(text, error):
            raise
        first_error = error
    from ruamel.yaml.error import MarkedYAMLError

    try:
        return build(_slow_events(text))
    except MarkedYAMLError as error:
        if error.problem_mark.line > _line_of(first_error):
            raise yaml.MarkedYAMLError(error.context, error.context_mark, error.problem, error.problem_mark) from None
    except (AssertionError, ValueError, OverflowError):
        pass  # ruamel's answer to `%YAML 1.3`, and to an escape past the end of Unicode.
    raise first_error


def kind_of(event: Any) -> str:
    return type(event).__name__


def _slow_events(text: str) -> NextEvent:
    from ruamel.yaml import YAML

    events = YAML(typ="safe", pure=True).parse(text)
    return lambda: next(events)


def _line_of(error: yaml.MarkedYAMLError) -> int:
    return error.problem_mark.line if error.problem_mark else 0


def _is_worth_reading_slowly(text: str, error: yaml.MarkedYAMLError) -> bool:
    """A large file is judged by the one line, so that an ordinary mistake in it is refused quickly."""
    if len(text) <= _MOST_CHARACTERS_READ_SLOWLY or "Unicode" in str(error.problem):
        return True
    line = (text + "\n").split("\n")[_line_of(error)]
    return not _parses(yaml.CBaseLoader(line).get_event) and _parses(_slow_events(line))


def _parses(next_event: NextEvent) -> bool:
    depth = 0
    with suppress(Exception):
        # ruamel's time grows with the square of the depth.
        while depth <= 2 * limits.YAML_DEPTH:
            kind = kind_of(next_event())
            if kind == "StreamEndEvent":
                return True
            depth += kind.endswith("StartEvent") - kind.endswith("EndEvent")
    return False
