"""Finding a model's JSON answer in what it wrote."""

import json
import re
from collections.abc import Collection
from typing import Any

from blueprint.runtime.errors import Fault
from blueprint.runtime.values import to_json_value

_MOST_STARTS = 200
_ENDS_ITS_LINE = re.compile(r"[ \t`*]*(\r?\n|$)")


def answers_in(text: str, keys: Collection[str]) -> list[dict[str, Any]]:
    """The JSON objects that hold one of `keys`, whether bare, fenced or after a sentence.

    A model may quote JSON that someone else wrote. So an object in mid-sentence is no answer, and if one of the
    keys also stands anywhere else, as it does in broken JSON, then nothing is.
    """
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_without_repeats)
    answers, rest, position, kept_to = [], [], 0, 0
    for _ in range(_MOST_STARTS):
        if (start := text.find("{", position)) < 0:
            break
        try:
            found, position = decoder.raw_decode(text, start)
            if any(key in found for key in keys) and _ENDS_ITS_LINE.match(text, position):
                answers.append(to_json_value(found))
                rest.append(text[kept_to:start])
                kept_to = position
        except (ValueError, RecursionError, Fault):
            position = start + 1
    stray = re.search(rf"""["']({"|".join(keys)})["']\s*:""", "".join([*rest, text[kept_to:]]))
    return [] if stray else answers


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("A key is repeated.")
    return dict(pairs)


def object_schema(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
