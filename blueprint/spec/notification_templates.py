"""Notification templates. They fill in `{{ values }}` and can do nothing else."""

import json
import re
from collections.abc import Mapping
from typing import Any

_SLOT = re.compile(r"\{\{\s*(\w+(?:\.\w+)*)\s*\}\}")
_LOGIC = re.compile(r"\{\{.{0,80}?\}\}|\{%.{0,80}?%\}")


class MissingValue(Exception):
    """A template names a value that it was not given."""


def check_template(template: str) -> str:
    if logic := _LOGIC.search(_SLOT.sub("", template)):
        raise ValueError(f"A template can only fill in values, such as `{{{{ job }}}}`, not `{logic.group()}`.")
    return template


def slots_of(template: str) -> list[str]:
    """The values that it needs, by the name that `notify` gives them."""
    return list(dict.fromkeys(slot.partition(".")[0] for slot in _SLOT.findall(template)))


def render_template(template: str, values: Mapping[str, Any]) -> str:
    def fill(slot: re.Match[str]) -> str:
        value: Any = values
        for key in slot.group(1).split("."):
            if not isinstance(value, Mapping) or key not in value:
                raise MissingValue(slot.group(1))
            value = value[key]
        return _as_words(value)

    return _SLOT.sub(fill, template)


def _as_words(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_as_words, value))
    if value is None:
        return ""
    return str(value) if isinstance(value, str | float) else json.dumps(value, ensure_ascii=False)
