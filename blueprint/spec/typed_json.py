"""JSON that a person typed or exported, read as our YAML is: numbers stay as typed, and no key is given twice."""

import json
from typing import Any

from blueprint.common.text import clean_text
from blueprint.spec.scalars import Unquoted

DEEPEST = 30
TOO_DEEP = f"Values may nest at most {DEEPEST} deep."


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"`{clean_text(key)}` is given twice. For several values, give one list.")
        found[key] = value
    return found


# Numbers stay as typed, so that `1.10` is not looked for as `1.1`. Pandas writes a blank as NaN.
DECODER = json.JSONDecoder(
    object_pairs_hook=_without_repeats,
    parse_int=Unquoted,
    parse_float=Unquoted,
    parse_constant=lambda word: None if word == "NaN" else word,
)


def storable(value: Any, depth: int = 0) -> Any:
    """With only text that Postgres can store. Raises ValueError if it nests too deep."""
    if depth > DEEPEST:
        raise ValueError(TOO_DEEP)
    if isinstance(value, dict):
        return {clean_text(key): storable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item, depth + 1) for item in value]
    return clean_text(value) if type(value) is str else value
