"""Finds the addresses, names and phone numbers in what a conversation left behind."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from blueprint.runtime.possible_keys import MOMENT, UUID
from blueprint.runtime.values import load_json
from evals.locking.spelling import EMAIL, NAME_PART, Unescaped, digits_of, is_phone
from evals.locking.word_lists import MADE_IN_A_NAME, ORGANISATIONS, PEOPLE

_ALSO_THINGS = frozenset({"parent", "child", "children", "profile", "agent", "lead"})
_NAME_KINDS = frozenset({"first", "last", "full", "given", "family", "middle", "maiden", "nick", "preferred", "sur"})
_NAME_WORDS = frozenset({"surname", "forename", "fname", "lname", *(f"{kind}name" for kind in _NAME_KINDS)})
_PLAIN_NAMES = (["name"], ["display", "name"], ["legal", "name"], ["username"], ["who"], ["nome"], ["nombre"], ["nom"])
_PHONE_WORDS = frozenset(
    {"phone", "telephone", "tel", "mobile", "cell", "cellphone", "fax", "whatsapp", "msisdn", "sms"}
)
_DIGITS = r"[0-9](?:[ ().-]{0,2}[0-9]){6,14}(?![0-9])"
_ANY_NUMBER = re.compile(rf"\+?\(?{_DIGITS}")
_PHONE_IN_TEXT = re.compile(
    rf"(?<![\w+])\+\(?{_DIGITS}"
    r"|(?<![\w.-])(?:(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}"
    r"|\(?0\d{1,4}\)?(?:[ -]\d{2,6}){1,4}(?<=[\d -]{9})|0\d{9,10})"
    r"(?![\w-]|\.\d)"
    rf"|\b(?:\w*phone|tel|mobile|cell|whatsapp|call|text|ring|reach|(?:my|her|his|their|new) number)\b"
    rf"[^\d\n+(]{{0,20}}(\(?{_DIGITS})",
    re.IGNORECASE,
)
_ARRAY_ITEM = re.compile(r'"((?:[^"\\]|\\.)*)"|([^{},]+)')


@dataclass
class People:
    """Each is in the order in which it was found."""

    emails: dict[str, None] = field(default_factory=dict)
    names: dict[str, None] = field(default_factory=dict)
    phones: dict[str, None] = field(default_factory=dict)

    def read(self, value: Any, label: str = "", holder: str = "") -> None:
        """`label` is the column or key that has the value, and `holder` the table, tool or key around that."""
        if isinstance(value, dict):
            holder = label or holder
            if _can_be_reached(value) and not ORGANISATIONS.intersection(_words(holder)[-1:]):
                holder = "person"
            for key, item in value.items():
                self._read_text(key)
                self.read(item, key, holder)
        elif isinstance(value, list):
            for item in value:
                self.read(item, label, holder)
        elif isinstance(value, str) and (inner := _structure(value)) is not None:
            self.read(inner, label, holder)
        elif isinstance(value, str) or type(value) is int:
            text = str(value).strip()
            self._read_text(text)
            words = _words(label)
            if _PHONE_WORDS.intersection(words) or words[-1:] == ["contact"] or words[-2:] == ["contact", "number"]:
                self._add_phones(_ANY_NUMBER.findall(MOMENT.sub(" ", UUID.sub(" ", text))))
            # "Approved by Dana" names somebody. "Paid by card" does not.
            is_an_agent = words[-1:] == ["by"] and not text.islower()
            if (is_an_agent or _labels_a_name(words, _words(holder))) and (name := _name_in(text)):
                self.names[name] = None

    def read_name_argument(self, value: Any, tool: str, stored: Collection[str | None]) -> None:
        """A bare `name` is a person's if it is written like one, unless the tool or a row shows it to be a thing's."""
        is_a_thing = not isinstance(value, str) or value in stored or ORGANISATIONS.intersection(_words(tool))
        if not is_a_thing and (name := _name_in(value)) and name.istitle():
            self.names[name] = None

    def _read_text(self, written: str) -> None:
        text = Unescaped(written).text
        if "@" in text:
            self.emails |= dict.fromkeys(EMAIL.findall(text))
        text = MOMENT.sub("|", UUID.sub("|", text))
        self._add_phones([match[1] or match[0] for match in _PHONE_IN_TEXT.finditer(text)])

    def _add_phones(self, found: list[str]) -> None:
        self.phones |= dict.fromkeys(filter(is_phone, found))


def _words(label: str) -> list[str]:
    """Of `contactNames` or `crm.contact_names`: contact, name."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", label)
    return [word if word == "sms" else word.removesuffix("s") for word in map(str.lower, words)]


def _can_be_reached(record: dict[str, Any]) -> bool:
    own = ({"email"}, {"e", "mail"}, {"email", "addres"}, {"phone", "number"}, *({word} for word in _PHONE_WORDS))
    return any(set(words := _words(key)) in own or _NAME_WORDS & {"".join(words)} for key in record)


def _labels_a_name(words: list[str], holder: list[str]) -> bool:
    if not words:
        return False
    if words[-1] in _NAME_WORDS | {"emergency", "kin"}:
        return True
    if words in _PLAIN_NAMES or (words[0] in _NAME_KINDS and len(words) == 1):
        return _holds_people(holder)
    subject = words[-2] if words[-1] == "name" else words[-1]
    return subject in PEOPLE - _ALSO_THINGS or (words[-1] == "name" and subject in _NAME_KINDS | {"parent", "child"})


def _holds_people(holder: list[str]) -> bool:
    """`customer_details` and `find_customer_by_name` do, and `customer_products` does not."""
    subject = [word for word in holder if word not in ("detail", "info", "record", "data", "list", "by", "name")][-1:]
    return any(word in PEOPLE or word in MADE_IN_A_NAME for word in subject)


def _name_in(text: str) -> str | None:
    """Without the address or number that may follow it."""
    name = re.split(r"\s*[<(:;|]|,?\s+\+?\d", EMAIL.sub("<", text))[0].strip(" ,-")
    is_a_code = UUID.search(text) or len(digits_of(name)) > 4 or name.lower() in ("true", "false", "null", "me", "none")
    return name if 0 < len(NAME_PART.findall(name)) <= 6 and 1 < len(name) <= 80 and not is_a_code else None


def _structure(text: str) -> Any:
    """What a JSON or array column holds."""
    if not text.startswith(("{", "[")):
        return None
    with suppress(ValueError):
        return load_json(text)
    if text.startswith("{") and text.endswith("}"):
        return [re.sub(r"\\(.)", r"\1", quoted) or bare for quoted, bare in _ARRAY_ITEM.findall(text)]
    return None
