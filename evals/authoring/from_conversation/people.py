"""Finds the email addresses, streets, names and phone numbers in what a conversation left behind."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from blueprint.runtime.live.possible_keys import UUID
from blueprint.runtime.values import load_json
from evals.authoring.from_conversation import word_lists
from evals.authoring.from_conversation.names import names_beside_addresses, names_in_addresses
from evals.authoring.from_conversation.phones import numbers_in, phones_in
from evals.authoring.from_conversation.spelling import EMAIL, NAME_PART, Unescaped, digits_of, tokens_of
from evals.authoring.from_conversation.streets import is_plainly_a_street, street_of, streets_in

_ALSO_THINGS = frozenset({"parent", "child", "children", "profile", "agent", "lead"})
_NAME_KINDS = frozenset({"first", "last", "full", "given", "family", "middle", "maiden", "nick", "preferred", "sur"})
_NAME_WORDS = frozenset({"surname", "forename", "fname", "lname", *(f"{kind}name" for kind in _NAME_KINDS)})
_PLAIN_NAMES = (["name"], ["display", "name"], ["legal", "name"], ["username"], ["who"], ["nome"], ["nombre"], ["nom"])
_DESTINATIONS = frozenset({"to", "from", "recipient", "destination", "number", "note", "query", "q", "search", "value"})
_FIGURE = re.compile(r"(\d[\d -]*)(?:\.\d+)?")
_LONGEST_NAME = 80
_ARRAY_ITEM = re.compile(r'"((?:[^"\\]|\\.)*)"|([^{},]+)')


class People:
    """Collects personal details from the values that it reads, each kind in the order in which it was found.

    What free text only suggests is dropped if a column or argument shows it to be an id, an amount or a thing.
    """

    def __init__(self, timezone: str = "UTC") -> None:
        self.emails: dict[str, None] = {}
        self._timezone = timezone
        # Each with whether it is certain.
        self._names: dict[str, bool] = {}
        self._phones: dict[str, bool] = {}
        self._streets: dict[str, bool] = {}
        self._things: set[tuple[str, ...]] = set()
        self._other_names: set[tuple[str, ...]] = set()
        self._figures: set[str] = set()
        self._bare_values: set[str] = set()
        self._written_as_phones: set[str] = set()

    @property
    def names(self) -> list[str]:
        return [name for name, is_sure in self._names.items() if is_sure or tokens_of(name) not in self._things]

    @property
    def phones(self) -> list[str]:
        figures = self._figures | (self._bare_values - self._written_as_phones)
        return [phone for phone, is_sure in self._phones.items() if is_sure or digits_of(phone) not in figures]

    @property
    def streets(self) -> list[str]:
        things = self._things | self._other_names
        return [street for street, is_sure in self._streets.items() if is_sure or tokens_of(street) not in things]

    def read(self, value: Any, label: str = "", holder: str = "") -> None:
        """`label` is the column or key that has the value, and `holder` the table, tool or key around that."""
        if isinstance(value, dict):
            holder = label or holder
            if not word_lists.ORGANISATIONS.intersection(_words(holder)[-1:]):
                holder = "person" if _can_be_reached(value) else holder
                self._read_names_beside_addresses(value)
            for key, item in value.items():
                self._read_text(key)
                self.read(item, key, holder)
        elif isinstance(value, list):
            for item in value:
                self.read(item, label, holder)
        elif isinstance(value, str | int | float) and not isinstance(value, bool):
            inner = _structure(value) if isinstance(value, str) else None
            if inner is None:
                self._read_value(value, _words(label), _words(holder))
            else:
                self.read(inner, label, holder)

    def read_name_argument(self, value: Any, tool: str, stored: Collection[str | None]) -> None:
        """A bare `name` is a person's if it is written like one, unless the tool or a row shows it to be a thing's."""
        if not isinstance(value, str) or value in stored or word_lists.ORGANISATIONS.intersection(_words(tool)):
            return
        name = _name_in(value)
        if name and name.istitle():
            self._names[name] = True

    def _read_value(self, value: str | float, label: list[str], holder: list[str]) -> None:
        text = str(value).strip()
        self._read_text(text)
        figure = _FIGURE.fullmatch(text)
        if word_lists.PHONES.intersection(label) or label[-1:] == ["contact"] or label[-2:] == ["contact", "number"]:
            self._phones |= dict.fromkeys(numbers_in(text), True)
        elif label and figure:
            if word_lists.FIGURES.intersection(label) or not isinstance(value, str):
                self._figures.add(digits_of(figure[1]))
            elif label[-1] not in _DESTINATIONS:
                self._bare_values.add(digits_of(figure[1]))
        # "Approved by Dana" names somebody. "Paid by card" does not.
        is_an_agent = label[-1:] == ["by"] and not text.islower()
        name = _name_in(text) if is_an_agent or _labels_a_name(label, holder) else None
        if name:
            self._names[name] = True
        elif _labels_an_address(label):
            streets = [*streets_in(text)] or [street_of(text) or ""]
            self._streets |= {street: True for street in streets if street}
        elif label and label[-1] not in _DESTINATIONS and len(text) <= _LONGEST_NAME and "@" not in text:
            is_anyones_name = label in _PLAIN_NAMES and not word_lists.ORGANISATIONS.intersection(holder)
            (self._other_names if is_anyones_name else self._things).add(tokens_of(text))

    def _read_text(self, written: str) -> None:
        text = Unescaped(written).text
        emails = EMAIL.findall(text) if "@" in text else []
        if emails:
            self.emails |= dict.fromkeys(emails)
            spelt = [(name, " " in name) for name in names_in_addresses(text, emails)]
            for name, is_sure in [*spelt, *names_beside_addresses(text)]:
                self._names[name] = is_sure or self._names.get(name, False)
        for phone, is_bare in phones_in(text, self._timezone):
            self._phones.setdefault(phone, phone.startswith("+"))
            if not is_bare:
                self._written_as_phones.add(digits_of(phone))
        for street in streets_in(text):
            self._streets.setdefault(street, is_plainly_a_street(street))

    def _read_names_beside_addresses(self, record: dict[str, Any]) -> None:
        """Finds a name that an email address in the same record spells, whatever its column is called."""
        texts = [value for value in record.values() if isinstance(value, str) and len(value) <= _LONGEST_NAME]
        emails = [text for text in texts if EMAIL.fullmatch(text)]
        for text in texts if emails else ():
            if " " in text and text in names_in_addresses(text, emails):
                self._names[text] = True


def _words(label: str) -> list[str]:
    """Of `contactNames` or `crm.contact_names`: contact, name."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", label)
    return [word if word == "sms" else word.removesuffix("s") for word in map(str.lower, words)]


def _can_be_reached(record: dict[str, Any]) -> bool:
    own = ({"email"}, {"e", "mail"}, {"email", "addres"}, {"phone", "number"}, *({word} for word in word_lists.PHONES))
    return any(set(words) in own or "".join(words) in _NAME_WORDS for words in map(_words, record))


def _labels_a_name(words: list[str], holder: list[str]) -> bool:
    if not words:
        return False
    if words[-1] in _NAME_WORDS | {"emergency", "kin"}:
        return True
    if words in _PLAIN_NAMES or (words[0] in _NAME_KINDS and len(words) == 1):
        return _holds_people(holder)
    people = word_lists.PEOPLE - _ALSO_THINGS
    if words[-1] == "name":
        return words[-2] in people | _NAME_KINDS | {"parent", "child"}
    return words[-1] in people


def _labels_an_address(words: list[str]) -> bool:
    subject = [word for word in words if word not in ("line", "name")][-1:]
    return bool(word_lists.ADDRESSES.intersection(subject)) and not word_lists.NOT_POSTAL.intersection(words)


def _holds_people(holder: list[str]) -> bool:
    """`customer_details` and `find_customer_by_name` do, and `customer_products` does not."""
    subject = [word for word in holder if word not in ("detail", "info", "record", "data", "list", "by", "name")][-1:]
    return any(word in word_lists.PEOPLE or word in word_lists.MADE_IN_A_NAME for word in subject)


def _name_in(text: str) -> str | None:
    """The name that the text starts with, without the address or number that may follow it."""
    name = re.split(r"\s*[<(:;|]|,?\s+\+?\d", EMAIL.sub("<", text))[0].strip(" ,-")
    is_a_code = UUID.search(text) or len(digits_of(name)) > 4 or name.lower() in ("true", "false", "null", "me", "none")
    return name if 0 < len(NAME_PART.findall(name)) <= 6 and 1 < len(name) <= _LONGEST_NAME and not is_a_code else None


def _structure(text: str) -> Any:
    """What the text of a JSON or array column holds. None for any other text."""
    if not text.startswith(("{", "[")):
        return None
    with suppress(ValueError):
        return load_json(text)
    if text.startswith("{") and text.endswith("}"):
        return [re.sub(r"\\(.)", r"\1", quoted) or bare for quoted, bare in _ARRAY_ITEM.findall(text)]
    return None
