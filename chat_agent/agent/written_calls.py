"""Finds a tool call that a model wrote out as text, as one does when its server does not read its format."""

import ast
import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from chat_agent.agent.transcript import ToolCall

Tools = Mapping[str, Collection[str]]
"""Each tool's parameters, by its name."""

_NAME_KEYS = ("name", "tool", "tool_name", "function", "function_name", "action", "recipient_name")
_ARGUMENT_KEYS = ("arguments", "args", "parameters", "params", "input", "tool_input", "action_input", "tool_args")
_WRAPPER_KEYS = ("tool_calls", "tool_call", "function_call", "functionCall", "function", "tool_use", "tool_uses")
_BOOKKEEPING_KEYS = ("id", "call_id", "index", "type", "thought")
_MOST_PIECES = 200

# What chat templates put before a call, followed by the start of one.
_MARKUP = re.compile(
    r"""(?<!`)(?:
        <(?:[\w-]+:)?(?:tool_?calls?|function_?calls?|tool_use|tool_code)>
        | <[|\uff5c][\w\u2581]*(?:tool[_\u2581]call|python_tag)[\w\u2581]*[|\uff5c]?>
        | <start_function_call> | \[TOOL_(?:CALLS|REQUEST)\] | ```tool_(?:code|call)
    )\s*(?:[{\[<]|[\w.:-]+\s*[{(\[<]|[\w.:-]+\s*\Z)
    | <function[= ](?:name=)?["']?[\w.-]+["']?\s*[>{] | <(?:[\w-]+:)?invoke\ name= | \bto=functions\.\w""",
    re.VERBOSE | re.IGNORECASE,
)
_FENCE = re.compile(r"```(?:\w+(?=\s))?|`")
_BEFORE_A_CALL = re.compile(r"(?:\A|\n|[.:!;] |\), )[ \t]*\[?(?:print\(|await |(?:[Cc]alling|[Cc]all:?) )?\Z")
_AFTER_A_CALL = re.compile(r"[\]);. \t\r]*(?:\n|\Z)|[,;] [\w.]+\(")
_INTRODUCES_AN_EXAMPLE = re.compile(r"\b(example|e\.g|instance|like (this|so)|looks? like|would|could|you can)\b", re.I)
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[(){}\[\]]""")


def holds_written_call(reply: str, tools: Tools, made: Sequence[ToolCall]) -> bool:
    """A mention of a tool, an example, data, or an account of a call that was really `made` does not count."""
    if _MARKUP.search(reply):
        return True
    text = _FENCE.sub("", reply).strip()
    for name, start, end in islice(_candidates(text, tools), _MOST_PIECES):
        before, written, after = text[:start], text[start:end], text[end:]
        if not re.search(r"\w", before + after):
            return True
        starts_apart = written.startswith(("{", "[")) or _BEFORE_A_CALL.search(before)
        if not (starts_apart and _AFTER_A_CALL.match(after)):
            continue
        introduction = re.split(r"[.!?]\s+(?=[A-Z])|\n", before.strip())[-1]
        was_made = any(call.tool == name and _shows(written, call) for call in made)
        if not was_made and not _INTRODUCES_AN_EXAMPLE.search(introduction):
            return True
    return False


def _candidates(text: str, tools: Tools) -> Iterator[tuple[str, int, int]]:
    """The tool, start and end of each piece of the text that has the form of a call."""
    yield from _as_data(text, tools)
    for name, parameters in tools.items():
        if name in text:
            yield from _as_code(text, name, parameters)


def _as_code(text: str, name: str, parameters: Collection[str]) -> Iterator[tuple[str, int, int]]:
    named = rf"(?<![\w.])(?:\w+\.)?{re.escape(name)}"
    # The arguments start as values do: `get_job(id)` is only the tool's signature, and `order(s)` is prose.
    as_function = rf"""{named}(?=\(\s*(?:\w+\s*=|\w+:\s*["'\d]|["'\d{{\[)-]))"""
    as_fields = (
        rf"(?i:action|tool|function|name): *{named}\s*\n\s*(?i:action input|arguments|args|parameters|input):\s*"
    )
    for found in re.finditer(f"{as_function}|{as_fields}", text):
        yield name, found.start(), _end_of_brackets(text, found.end())
    for found in re.finditer(rf"{named}(?::| with)?\s*(?=\{{)", text):
        end = _end_of_brackets(text, found.end())
        if _are_arguments(_parsed(text[found.end() : end]), parameters):
            yield name, found.start(), end
    as_element = rf"<{re.escape(name)}(?: [^<>]*/>|/>|(?: [^<>]*)?>.{{0,2000}}?</{re.escape(name)}>)"
    for found in re.finditer(as_element, text, re.DOTALL):
        yield name, found.start(), found.end()


def _as_data(text: str, tools: Tools) -> Iterator[tuple[str, int, int]]:
    position = 0
    for _ in range(_MOST_PIECES):
        start = text.find("{", position)
        if start < 0:
            return
        position = _end_of_brackets(text, start)
        written = text[start:position]
        name = _called_in(_parsed(written), tools) or _called_in_broken(written, tools)
        if name:
            # A list of calls is one piece.
            is_listed = text[:start].rstrip().endswith("[")
            start = text.rindex("[", 0, start) if is_listed else start
            yield name, start, _end_of_brackets(text, start)


def _called_in(value: Any, tools: Tools) -> str | None:
    if isinstance(value, list) and value:
        return _called_in(value[0], tools)
    if not isinstance(value, dict):
        return None
    for key, inner in value.items():
        if key in _WRAPPER_KEYS and isinstance(inner, dict | list):
            return _called_in(inner, tools)
        if key in tools and len(value) == 1 and _are_arguments(inner, tools[key]):
            return str(key)
    name_key = next((key for key in _NAME_KEYS if isinstance(value.get(key), str)), None)
    if name_key is None:
        return None
    name: str = value[name_key].removeprefix("functions.")
    others = value.keys() - {name_key, *_BOOKKEEPING_KEYS}
    if name not in tools:
        return name if others == {"arguments"} and name.isidentifier() else None
    if others and others <= set(_ARGUMENT_KEYS):
        return name
    if len(value) == 1 and not tools[name]:
        return name
    # With its arguments beside the name. Under `name` or `action`, that is as likely to be a row.
    return name if name_key not in ("name", "action") and others <= set(tools[name]) else None


def _are_arguments(value: Any, parameters: Collection[str]) -> bool:
    return isinstance(value, dict) and value.keys() <= set(parameters)


def _called_in_broken(written: str, tools: Tools) -> str | None:
    """Broken JSON is one reason for a server to leave a call in the text."""
    keys = "|".join(_NAME_KEYS)
    argument_keys = "|".join(_ARGUMENT_KEYS)
    found = re.match(rf"""\{{\s*["']?(?:{keys})["']?:\s*["']([\w-]+)["'],\s*["']?(?:{argument_keys})["']?:""", written)
    return found[1] if found and found[1] in tools and _parsed(written) is None else None


def _parsed(written: str) -> Any:
    """As JSON, or as Python would print it."""
    try:
        return json.loads(written, strict=False)
    except (ValueError, RecursionError):
        pass
    try:
        return ast.literal_eval(written)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def _end_of_brackets(text: str, start: int) -> int:
    """The end of the text, if no bracket opens at `start` or it is never closed."""
    if not text.startswith(("(", "{", "["), start):
        return len(text)
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if token[0] in ("(", "{", "["):
            depth += 1
        elif token[0] in (")", "}", "]"):
            depth -= 1
        if depth == 0:
            return token.end()
    return len(text)


def _shows(written: str, call: ToolCall) -> bool:
    plain = [value for value in call.args.values() if isinstance(value, str | int)]
    return all(str(value).lower() in written.lower() for value in plain)
