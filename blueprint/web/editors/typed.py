"""From what was typed to what is stored."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from blueprint.runtime.values import load_json
from blueprint.spec.scalars import Unquoted, resolve
from blueprint.spec.yaml.patcher import is_same
from blueprint.web.editors.app_file import Data
from blueprint.web.form_state import Field, FormState


def read_changes(form: Field, stored: Data, shown: Data, read: Callable[[Field], Data]) -> Data:
    """What the form holds. Whatever was left as `shown` stays as `stored`, even what the form cannot express."""
    untouched = FormState.showing(shown)
    state = form.field_state
    before, after = read(untouched.form), read(form)
    if stored:
        # What the file already held is not the builder's mistake.
        for name, errors in untouched.errors.items():
            at = f"{form.field_name}.{name}".lstrip(".")
            if state.errors.get(at) == errors:
                del state.errors[at]
    return _keeping(stored, before, after) if stored else after


def _keeping(stored: Any, shown: Any, typed: Any) -> Any:
    if is_same(shown, typed):
        return stored
    if isinstance(stored, dict) and isinstance(shown, dict) and isinstance(typed, dict):
        kept = {}
        for key, value in typed.items():
            if key in stored and key in shown:
                kept[key] = _keeping(stored[key], shown[key], value)
            elif key not in shown or not is_same(shown[key], value):
                kept[key] = value
        return kept | {key: value for key, value in stored.items() if key not in shown and key not in typed}
    if isinstance(stored, list) and isinstance(shown, list) and isinstance(typed, list) and len(stored) == len(shown):
        groups = {json.dumps(was): item for was, item in zip(shown, stored, strict=True) if isinstance(was, dict)}
        return [groups.get(json.dumps(item), item) for item in typed]
    return typed


def tidy(text: str) -> str:
    """Without blank lines at either end, which YAML could only hold by quoting the whole text."""
    body = re.sub(r"\A\s*\n", "", text).rstrip()
    return body + "\n" * (bool(body) and text.endswith("\n"))


def value_of(text: str) -> Any:
    """A number, `true`, `false` and `null` mean themselves. Anything else is text, unless it is valid JSON."""
    text = text.strip()
    if text.startswith(("[", "{", '"')):
        with suppress(ValueError):
            return load_json(text)
    return resolve(Unquoted(text)) if text else ""


def text_of(value: Any) -> str:
    """One line that `value_of` reads back."""
    is_plain = isinstance(value, str) and value.isprintable() and value_of(value) == value
    return str(value) if is_plain else json.dumps(value, ensure_ascii=False)
