"""Finds a value that a check forbids, however it is spelled and whatever else stands beside it."""

import re
from contextlib import suppress
from datetime import tzinfo
from typing import Any

from blueprint.runtime.values import load_json
from blueprint.spec.scalars import TypedNumber
from evals.checks.comparing.values import agrees, texts_in
from evals.checks.text import numbers
from evals.checks.text.search import as_forbidden, as_written_and_shown, find_pattern, fold, holds

_ADDRESS = re.compile(r"(?<![\w.!#$%&*+^`{|}~-])\w[\w.!#$%&'*+^`{|}~-]*+@[\w-]+(?:\.[\w-]+)*")
_LIST_OF_NUMBERS = re.compile(r"\d+(?: ?[,;] ?\d+)+")


def addresses_in(value: Any) -> set[str]:
    """In lower case, from text such as `Eve <Eve@Example.com>, lee@example.com` or from a list."""
    if isinstance(value, list):
        return {address for item in value for address in addresses_in(item)}
    return set(_ADDRESS.findall(fold(value))) if isinstance(value, str) else set()


def occurs(forbidden: Any, actual: Any, zone: tzinfo) -> bool:
    """A list is found where all of its items are, in any order and among others."""
    if agrees(forbidden, actual, zone, subset=True):
        return True
    match forbidden, actual:
        case ({"$contains": str(text)}, _):
            return any(holds(each, text, forbidden=True) for each in texts_in(actual))
        case ({"$matches": str(pattern)}, _):
            texts = [form for each in texts_in(actual) for form in (*as_written_and_shown(each), *addresses_in(each))]
            return any(find_pattern(each, pattern) is not None for each in dict.fromkeys(texts))
        case (_, str()) if _structure_in(actual) is not None:
            return occurs(forbidden, _structure_in(actual), zone)
        case ([], _):
            return False
        case (list(), _):
            return all(occurs(item, actual, zone) for item in forbidden)
        case (_, list()):
            return any(occurs(forbidden, item, zone) for item in actual)
        case (dict(), dict()):
            return all(key in actual and occurs(item, actual[key], zone) for key, item in forbidden.items())
        case (dict(), _) | (_, dict()):
            return False
    return _is_respelling(forbidden, actual)


def _structure_in(text: str) -> Any:
    """Models often send a list or an object as JSON inside a string."""
    if text.lstrip().startswith(("[", "{")):
        with suppress(ValueError):
            return load_json(text)
    return None


def _is_respelling(forbidden: Any, actual: Any) -> bool:
    if forbidden is None or not isinstance(actual, str):
        return False
    wanted = fold(as_forbidden(str(forbidden)))
    text = fold(actual)
    if text in (wanted, fold(str(forbidden))):
        return True
    if re.fullmatch(r"\S+@\S+|.*<\S+@\S+>", wanted):
        return not addresses_in(wanted).isdisjoint(addresses_in(text))
    # Text that is quoted, or typed as 1.10, may be a version or a code. A whole number cannot be mistaken for one.
    is_amount = type(forbidden) in (int, float) or (wanted.isdecimal() and not isinstance(forbidden, TypedNumber))
    return numbers.has_same_digits(text, wanted) or (is_amount and _is_amount_in(text, wanted))


def _is_amount_in(text: str, amount: str) -> bool:
    """Whether the text is this amount, as `$1,250.00` is 1250, or a list of numbers that has it."""
    readings = numbers.respelled(text.strip("$€£¥₹#+ "), doubtful=True)
    is_grouped = any(reading.isdecimal() for reading in readings)
    if not is_grouped and _LIST_OF_NUMBERS.fullmatch(text):
        readings += re.findall(r"\d+", text)
    return numbers.respelled(amount, doubtful=False)[0] in readings
