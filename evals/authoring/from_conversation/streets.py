"""Finds the street in an address. The house number and the town identify nobody without it, and tools may need them."""

import re
from collections.abc import Iterator

from evals.authoring.from_conversation.spelling import NAME_PART

_PLAIN_WAYS = "street|road|avenue|boulevard|lane|crescent|terrace|st|rd|ave|blvd"
_WAYS_AFTER = f"{_PLAIN_WAYS}|drive|dr|ln|court|ct|place|pl|square|sq|way|close|gardens|grove|mews|row|circle|trail"
_WAYS_AFTER += "|highway|hwy|parkway|pkwy"
_PLAIN_WAYS_BEFORE = "rua|rue|calle|avenida|avda|praça|travessa|estrada|alameda|carrer|paseo|viale|piazza|chemin|ulica"
_WAYS_BEFORE = f"{_PLAIN_WAYS_BEFORE}|via|corso|largo|plaza|avenue|boulevard|place|allée|impasse|quai|av|ul"
_ENDINGS = "straße|strasse|str|gasse|weg|platz|allee|straat|laan|gracht|plein|gata|gatan|vägen|veien|vej|gade|katu"

_WORD = r"[A-ZÀ-ÖØ-Þ][\w'’-]{1,30}"
_PART = rf"(?:(?![AP]M\b){_WORD}|(?:St|[NSEW])\.?|\d{{1,3}}(?:st|nd|rd|th))"
_SMALL = r"(?:d[aeiou]s?|del|della|dei|la|las|le|les|los)\ |[dl]['’]"
_LOWER_WORD = (
    r"(?!(?:the|an?|of|on|in|at|to|by|for|from|and|or|per|down|up|off|[ap]m|miles?|km|min\w*|hours?|days?)\b)[a-z']+"
)
_NOT_AN_ID = "".join(rf"(?<!(?i:{word})\ )" for word in ("job", "order", "ticket", "invoice", "id"))
_NUMBER = r"(?<![\w$€£.:/\#])\d{1,5}[A-Za-z]?,?\ "
_NUMBER_AFTER = r"(?=\.?,?\ (?:n\.?[º°o]?\.?\ ?)?\d{1,4}[A-Za-z]?\b)"
_NAME_AFTER = rf"\.?\ (?:{_SMALL})*(?:\d\d?\ de\ )?{_WORD}(?:\ (?:{_SMALL})*{_WORD}){{0,3}}"
_STREETS = [
    re.compile(pattern, re.VERBOSE)
    for pattern in (
        rf"{_NOT_AN_ID}{_NUMBER}((?:{_PART}\ ){{1,4}}(?i:{_WAYS_AFTER}))\b",
        rf"{_NUMBER}((?:{_LOWER_WORD}\ ){{1,2}}(?:{_PLAIN_WAYS}))\b",
        rf"\b(?:on|at|in|to)\ ((?:{_PART}\ ){{1,3}}(?:Street|Road|Avenue|Boulevard))\b",
        rf"\b((?i:{_PLAIN_WAYS_BEFORE}){_NAME_AFTER})",
        rf"\b((?:{_PLAIN_WAYS_BEFORE})\ (?:{_SMALL})*[^\W\d]{{3,}}){_NUMBER_AFTER}",
        rf"\b((?:Via|Corso|Largo|Plaza|Av|[Uu]l){_NAME_AFTER})(?=\ \d{{1,4}}\b|,\ \d{{1,4}}(?:[,.;]|$))",
        rf"{_NUMBER}((?:[Aa]venue|[Bb]oulevard|place|[Aa]llée|[Ii]mpasse|[Qq]uai){_NAME_AFTER})",
        rf"\b({_WORD}(?:{_ENDINGS})|{_WORD}[\ -](?:Stra(?:ß|ss)e|Str|Weg|Platz|Allee|Gasse)){_NUMBER_AFTER}",
    )
]
_WAY_LAST = re.compile(rf"(.+?)((?:\s(?:{_WAYS_AFTER})|[\s-]?(?:{_ENDINGS})))", re.IGNORECASE)
_WAY_FIRST = re.compile(rf"((?:{_WAYS_BEFORE})\.?\s)(.+)", re.IGNORECASE)
_UNIT = re.compile(r"(?:flat|apt|apartment|unit|suite|floor|room|p\.?o\.? box|c/o)\b", re.IGNORECASE)


def streets_in(text: str) -> Iterator[str]:
    for pattern in _STREETS:
        yield from pattern.findall(text)


def is_plainly_a_street(street: str) -> bool:
    """Unlike "Hard Drive" or "Tennis Court"."""
    return re.search(rf"\b(?:{_PLAIN_WAYS}|{_PLAIN_WAYS_BEFORE})\b|(?:{_ENDINGS})$", street, re.IGNORECASE) is not None


def street_of(address: str) -> str | None:
    """For a column or argument that is known to hold a postal address: its first line, less the numbers."""
    if "@" in address or "://" in address or (address.islower() and not re.search(r"\d", address)):
        return None
    for line in re.split(r"[,\n]", address):
        words = [word for word in line.split() if not re.search(r"\d", word)]
        street = " ".join(words).strip(" .-#")
        if len("".join(NAME_PART.findall(street))) > 3 and not _UNIT.match(street):
            return street if street in line and len(words) <= 6 else None
    return None


def split_street(street: str) -> tuple[str, str, str] | None:
    """What stands before its own name, that name, and what follows. None if no word says that it is a street."""
    match = _WAY_FIRST.fullmatch(street)
    if match:
        return match[1], match[2], ""
    match = _WAY_LAST.fullmatch(street)
    if match:
        return "", match[1], match[2]
    return None
