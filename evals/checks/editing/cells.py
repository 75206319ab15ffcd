"""Reading the words of a spreadsheet's cell, such as `get_job(id=1042) x2, ship_job`."""

import re
from contextlib import suppress
from typing import Any

from blueprint.common.problems import InvalidFiles
from blueprint.common.text import shorten
from blueprint.spec.scalars import Unquoted
from blueprint.spec.typed_json import DECODER, storable
from blueprint.spec.yaml.reader import read_yaml

_QUOTED = r""""[^"]*"|'[^']*'|“[^”]*”"""
_CALL = re.compile(rf"([\w.-]++) *+(?:\(((?:{_QUOTED}|[^()])*+)\))?(?: *+[x×] ?(\d+))? *+(?:[,;\n]\s*|\Z)")
_ARGUMENT = re.compile(rf"""\s*+(\w+)\s*[=:]\s*+(?:({_QUOTED})\s*|([^,"“'\[{{][^,]*))(?:,\s*|\Z)""")


def structured(cell: Any) -> Any:
    """The value of a cell that holds JSON, or YAML on one line. Raises ValueError."""
    if not isinstance(cell, str):
        return cell
    with suppress(ValueError, RecursionError):
        return storable(DECODER.decode(cell))
    try:
        return storable(read_yaml("", f"- {' '.join(cell.splitlines())}").data[0])
    except InvalidFiles as invalid:
        raise ValueError(invalid.problems[0].message) from None


def says_nothing(text: str) -> bool:
    return text.lower() in ("nothing", "none")


def calls_in_cell(text: str, name: str = "tool") -> list[dict[str, Any]]:
    """Each call as its `name`, its `args` and perhaps its `times`. Raises ValueError."""
    calls = []
    for found in _all_of(_CALL, text):
        call: dict[str, Any] = {name: found[1], "args": {}}
        for argument in _all_of(_ARGUMENT, (found[2] or "").strip()):
            if argument[1] in call["args"]:
                raise ValueError(f"The argument `{argument[1]}` is given twice.")
            if argument[3] and re.search(r"[;\s]\w+ ?=", argument[3]):
                raise ValueError(f"Put a comma between arguments, or quotes around `{shorten(argument[3], 60)}`.")
            call["args"][argument[1]] = argument[2][1:-1] if argument[2] else Unquoted(argument[3].strip())
        calls.append(call | ({"times": found[3]} if found[3] else {}))
    return calls


def _all_of(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    matches = []
    position = 0
    while position < len(text):
        found = pattern.match(text, position)
        if not found:
            example = "Write names with commas between them, and any arguments as in `get_job(id=1042)`."
            raise ValueError(f"`{shorten(text[position:], 60)}` cannot be read. {example}")
        matches.append(found)
        position = found.end()
    return matches
