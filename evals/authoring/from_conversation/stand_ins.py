"""Chooses a made-up value for each real one. The same person tends to get the same one in every case."""

import itertools
import re
import zlib
from collections.abc import Iterator, Sequence

from blueprint.spec.models import Blueprint
from blueprint.spec.sql_lexer import code_only
from evals.authoring.from_conversation.people import People
from evals.authoring.from_conversation.replacing import SHORTEST_PHONE, Replacement, with_digits
from evals.authoring.from_conversation.spelling import (
    EMAIL,
    NAME_PART,
    digits_of,
    in_case_of,
    is_name_part,
    is_phone,
    tokens_of,
)
from evals.authoring.from_conversation.streets import split_street
from evals.authoring.from_conversation.word_lists import FAMILY, GIVEN, NAMES_THAT_ARE_WORDS

_DOMAINS = ("example.com", "example.org", "example.net")
_COUNTRY_CODE = re.compile(r"^(?:[17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]|\d{1,3})")


def _code_of(blueprint: Blueprint) -> str:
    app = blueprint.app
    pieces = [code_only(step.sql) for step in blueprint.migrations]
    pieces += [tool.python or code_only(tool.sql or "") for tool in app.tools.values()]
    pieces += [str(tool.parameters) for tool in app.tools.values()]
    pieces += [hook.python for hook in app.hooks.values()]
    pieces += [role.profile or "" for role in app.roles.values()]
    return "\n".join([*pieces, *app.roles])


def ordinary_words(blueprint: Blueprint) -> set[str]:
    """Spellings that mean something to the app, or in English, though somebody is also called that."""
    code = EMAIL.sub(" ", _code_of(blueprint))
    quoted = re.findall(r"""(?<=['"])\w+(?=['"])""", code)
    return {*NAMES_THAT_ARE_WORDS, *quoted, *filter(str.islower, NAME_PART.findall(code))}


def propose_replacements(people: People, blueprint: Blueprint, everything_said: str) -> list[Replacement]:
    """What the blueprint itself spells out stays, because the app will go on using it."""
    app = blueprint.app
    code = _code_of(blueprint)
    written = People(app.timezone)
    written.read([code, app.agent.instructions, *(role.instructions for role in app.roles.values())])
    fixed_emails = {email.lower() for email in written.emails}
    fixed_phones = {digits_of(phone)[-9:] for phone in written.phones} | set(re.findall(r"\d{7,9}(?!\d)", code))
    chooser = _Chooser(set(tokens_of(f"{everything_said} {code}")), {digits_of(phone)[-7:] for phone in people.phones})

    names: dict[tuple[str, ...], str] = {}
    for name in people.names:
        names.setdefault(tokens_of(name), name)
    chosen = [Replacement(name, name if _is_quoted(name, code) else chooser.name(name)) for name in names.values()]
    fixed_streets = set(map(tokens_of, written.streets))
    for key, street in {tokens_of(street): street for street in reversed(people.streets)}.items():
        if key not in names:
            stays = key in fixed_streets or _is_quoted(street, code)
            chosen.append(Replacement(street, street if stays else chooser.street(street)))
    for email in dict.fromkeys(map(str.lower, people.emails)):
        chosen.append(Replacement(email, email if email in fixed_emails else chooser.email(email)))
    for phone in _fullest_forms(people.phones):
        stays = digits_of(phone)[-9:] in fixed_phones
        chosen.append(Replacement(phone, phone if stays else chooser.phone(phone)))
    return chosen


def stand_in_for(original: str, chosen: Sequence[Replacement], everything_said: str) -> str:
    """For a value that the builder adds."""
    chooser = _Chooser(set(tokens_of(f"{everything_said} {original}")), set())
    for each in chosen:
        chooser.follow(each)
    if EMAIL.fullmatch(original):
        return chooser.email(original)
    return chooser.phone(original) if is_phone(original) else chooser.name(original)


def _is_quoted(value: str, code: str) -> bool:
    return "'" + value.replace("'", "''") + "'" in code or f'"{value}"' in code


class _Chooser:
    def __init__(self, words_in_use: set[str], phones_in_use: set[str]) -> None:
        self._taken = words_in_use | phones_in_use
        self._words: dict[tuple[str, ...], str] = {}
        self._domains: dict[str, str] = {}

    def follow(self, chosen: Replacement) -> None:
        stand_in = chosen.stand_in
        self._taken |= {stand_in.lower(), digits_of(stand_in)[-SHORTEST_PHONE:], *tokens_of(stand_in)}
        for old, new in zip(NAME_PART.findall(chosen.original), NAME_PART.findall(stand_in), strict=False):
            if old != new and "@" not in chosen.original:
                self._words.setdefault(tokens_of(old), new)

    def name(self, name: str) -> str:
        """Word by word, so that two people who share a name still do."""
        pools = itertools.chain([GIVEN], itertools.repeat(FAMILY))
        return NAME_PART.sub(lambda word: self._word(word[0], next(pools)) if is_name_part(word[0]) else word[0], name)

    def street(self, street: str) -> str:
        before, name, after = split_street(street) or ("", street, " St")
        return before + self._word(name, FAMILY).capitalize() + after

    def email(self, email: str) -> str:
        local, _, domain = email.rpartition("@")
        new = re.sub(r"\d{5,}", lambda number: f"{zlib.crc32(number[0].encode()) % 10_000}", self.name(local))
        if domain not in self._domains:
            count = len(self._domains)
            self._domains[domain] = _DOMAINS[count] if count < len(_DOMAINS) else f"mail{count}.example"
        numbered = (f"{new}{number}@{self._domains[domain]}" for number in itertools.chain([""], itertools.count(2)))
        return self._first_free(each for each in numbered if not each.startswith(f"{local}@"))

    def phone(self, phone: str) -> str:
        """The country code and a leading zero stay. The rest is from the ranges that are kept for fiction."""
        digits = digits_of(phone)
        length = max(len(_national(phone)), SHORTEST_PHONE)
        prefix = digits[:-length]
        first = zlib.crc32(digits[-SHORTEST_PHONE:].encode()) % 100
        numbers = itertools.chain(range(first, 100), range(first), itertools.count(100))
        if length == 10 and prefix.lstrip("0") in ("44", "440", "") and prefix:
            return with_digits(phone, prefix + "770" + self._first_free(f"{900_000 + number:07}" for number in numbers))
        ending = self._first_free(f"{5_550_100 + number}" for number in numbers)
        return with_digits(phone, prefix + ("202" if length == 10 else "5" * (length - SHORTEST_PHONE)) + ending)

    def _word(self, word: str, pool: Sequence[str]) -> str:
        key = tokens_of(word)
        if key not in self._words:
            first = zlib.crc32("".join(key).encode()) % len(pool)
            turned = [*pool[first:], *pool[:first]]
            # One that is no longer fits wherever the real one did.
            single = sorted(turned, key=lambda each: len(each) > max(len(word), 3))
            joined = (
                "".join(parts).capitalize() for count in (2, 3, 4) for parts in itertools.product(turned, repeat=count)
            )
            self._words[key] = self._first_free(itertools.chain(single, joined))
        return in_case_of(word, self._words[key])

    def _first_free(self, candidates: Iterator[str]) -> str:
        chosen = next(each for each in candidates if each.lower() not in self._taken)
        self._taken.add(chosen.lower())
        return chosen


def _national(phone: str) -> str:
    digits = digits_of(phone)
    if phone.startswith(("+", "00")) or len(digits.lstrip("0")) > 10:
        digits = _COUNTRY_CODE.sub("", digits.lstrip("0"))
    return digits.lstrip("0")


def _fullest_forms(phones: list[str]) -> list[str]:
    """One spelling of each number: the one that says most about where it is."""
    kept: dict[str, str] = {}
    for phone in sorted(phones, key=lambda phone: -len(digits_of(phone).lstrip("0"))):
        digits = digits_of(phone).lstrip("0")
        if not any(longer.endswith(digits) or _national(each) == _national(phone) for longer, each in kept.items()):
            kept[digits] = phone
    return list(kept.values())
