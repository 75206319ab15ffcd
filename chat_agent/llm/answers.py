"""Finding the JSON in what a model wrote."""

import json
from collections.abc import Iterator
from typing import Any

from blueprint.runtime.errors import Fault
from blueprint.runtime.values import to_json_value

_MOST_STARTS = 200


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    """Each outermost JSON object in the text, whether it is bare, fenced or among sentences."""
    decoder, position = json.JSONDecoder(strict=False), 0
    for _ in range(_MOST_STARTS):
        if (start := text.find("{", position)) < 0:
            return
        try:
            found, position = decoder.raw_decode(text, start)
            yield to_json_value(found)
        except (ValueError, RecursionError, Fault):
            position = start + 1
