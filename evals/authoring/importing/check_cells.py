"""The checks that one cell stands for."""

import re
from contextlib import suppress
from typing import Any

from blueprint.common.problems import InvalidData, InvalidFiles
from blueprint.common.text import shorten
from blueprint.spec.scalars import Unquoted
from blueprint.spec.yaml.reader import read_yaml
from evals.authoring.importing.columns import ASSERTION
from evals.authoring.importing.json_records import DECODER, storable
from evals.spec.checks import Check

_PATTERNS = ("matches", "not_matches")
_TEXTS = ("contains", "not_contains", "rubric")
_ASSERTIONS = {
    **dict.fromkeys(("contains", "icontains"), "contains"),
    **dict.fromkeys(("not-contains", "not-icontains"), "not_contains"),
    "regex": "matches",
    "not-regex": "not_matches",
    "llm-rubric": "rubric",
}
_YES = ("true", "yes", "y", "x", "1", "✓", "✔")
_NO = ("false", "no", "n", "0")
_NOTHING = ("nothing", "none")
_QUOTED = r""""[^"]*"|'[^']*'|“[^”]*”"""
_CALL = re.compile(rf"([\w.-]++) *+(?:\(((?:{_QUOTED}|[^()])*+)\))?(?: *+[x×] ?(\d+))? *+(?:[,;\n]\s*|\Z)")
_ARGUMENT = re.compile(rf"""\s*+(\w+)\s*[=:]\s*+(?:({_QUOTED})\s*|([^,"“'\[{{][^,]*))(?:,\s*|\Z)""")
_SCORE = re.compile(r"(?P<at_least>\d+)\s*\+?\s*:\s*(?P<criteria>.+)", re.DOTALL)


def checks_in(kind: str, cell: Any) -> list[Check]:
    """Raises ValueError."""
    if kind == ASSERTION:
        kind, cell = _assertion(text_of(cell))
    try:
        return [Check.parse(value if kind == "expect" else {kind: value}) for value in _values(kind, cell)]
    except InvalidData as invalid:
        raise ValueError(" ".join(mistake.message for mistake in invalid.mistakes)) from None


def _assertion(text: str) -> tuple[str, str]:
    name, _, value = text.partition(":")
    if (kind := _ASSERTIONS.get(name.strip().lower())) is None:
        known = ", ".join(f"`{name}:`" for name in _ASSERTIONS)
        raise ValueError(f"Of promptfoo's assertions, only these can be imported: {known}")
    return kind, value.strip()


def text_of(cell: Any) -> str:
    if isinstance(cell, dict | list):
        raise ValueError("This should be text, not a list or an object.")
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def structured(cell: Any) -> Any:
    """JSON, or YAML on one line."""
    if not isinstance(cell, str):
        return cell
    with suppress(ValueError, RecursionError):
        return storable(DECODER.decode(cell))
    try:
        return storable(read_yaml("", f"- {' '.join(cell.splitlines())}").data[0])
    except InvalidFiles as invalid:
        raise ValueError(invalid.problems[0].message) from None


def _values(kind: str, cell: Any) -> list[Any]:
    if kind in _TEXTS or kind in _PATTERNS:
        texts = [text_of(item) for item in (cell if isinstance(cell, list) else [cell]) if item is not None]
        return texts if kind in _PATTERNS else [text.strip() for text in texts]
    if kind == "grounded":
        if (word := text_of(cell).strip().lower()) not in (*_YES, *_NO):
            raise ValueError(f"Write `yes` or `no`, not `{shorten(word, 60)}`.")
        return [True] * (word in _YES)
    if isinstance(cell, str) and kind != "expect" and not cell.lstrip().startswith(("{", "[")):
        return _in_words(kind, cell.strip())
    value = structured(cell)
    return value if isinstance(value, list) and kind not in ("only_changes", "ends_like") else [value]


def _in_words(kind: str, text: str) -> list[Any]:
    if kind == "only_changes":
        return [[] if text.lower() in _NOTHING else [name.strip() for name in re.findall(r"[^,;\n]+", text)]]
    if kind == "query":
        sql, arrow, expected = (part.strip() for part in text.rpartition("=>"))
        if not arrow or not expected:
            raise ValueError("Write the query and its result, as in `select count(*) from jobs => 3`.")
        is_marked = expected.startswith(("[", "{", '"'))
        return [{"sql": sql, "equals": structured(expected) if is_marked else Unquoted(expected)}]
    if kind == "score":
        if not (found := _SCORE.fullmatch(text)):
            raise ValueError("Write the lowest passing score and what is scored, as in `4: The reply is polite`.")
        return [found.groupdict()]
    if kind == "ends_like":
        return [[] if text.lower() in _NOTHING else _calls(text, "tool")]
    if kind.endswith("calls"):
        return _calls(text, "tool")
    return [{**call, "name": None} if call["name"].lower() == "any" else call for call in _calls(text, "name")]


def _calls(text: str, name: str) -> list[dict[str, Any]]:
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
    matches, position = [], 0
    while position < len(text):
        if not (found := pattern.match(text, position)):
            example = "Write names with commas between them, and any arguments as in `get_job(id=1042)`."
            raise ValueError(f"`{shorten(text[position:], 60)}` cannot be read. {example}")
        matches.append(found)
        position = found.end()
    return matches
