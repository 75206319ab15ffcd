"""Finds phone numbers in text, and tells them from ids, amounts and dates."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

from blueprint.runtime.live.possible_keys import MOMENT, UUID
from evals.authoring.from_conversation.spelling import digits_of, is_phone

_DIGITS = r"[0-9](?:[ ().-]{0,2}[0-9]){6,14}(?![0-9])"
_ANY_NUMBER = re.compile(rf"\+?\(?{_DIGITS}")
# For numbers that the library rejects: mistyped ones, and those of another country that lack its code.
_WRITTEN_AS_A_PHONE = re.compile(
    rf"(?<![\w+])\+\(?{_DIGITS}"
    r"|(?<![\w.-])(?:(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}"
    r"|\(?0\d{1,4}\)?(?:[ -]\d{2,6}){1,4}(?<=[\d -]{9})|0\d{9,10})"
    r"(?![\w-]|\.\d)"
    rf"|\b(?:\w*phone|tel|mobile|cell|whatsapp|call|text|ring|reach|(?:my|her|his|their|new) number)\b"
    rf"[^\d\n+(]{{0,20}}(\(?{_DIGITS})",
    re.IGNORECASE,
)
_THREE_GROUPS = re.compile(r"(?<![\w+])(?<!\d[ .,-])[5-9]\d\d \d{3} \d{3}(?!\w|[ .,-]\d)")
_CURRENCY = r"[$€£¥₹]|\b(?:eur|usd|gbp|chf|brl|inr|[ndsi][oeks]k|kr|euros?|dollars?|pounds?)\b"
_BEFORE_A_FIGURE = re.compile(
    rf"""(?:\#|{_CURRENCY}|\b(?:id|ref|reference|order|invoice|job|ticket|account|tracking|serial|sku|code|nif|vat|iban
    |total|amount|price|balance|budget|costs?)\b(?:\ (?:number|no|nr|is|was|of)\b)*)[\s.:#-]{{0,3}}$""",
    re.IGNORECASE | re.VERBOSE,
)
_AFTER_AN_AMOUNT = re.compile(rf"[.,]\d\d?\b| ?(?:{_CURRENCY})", re.IGNORECASE)
_YEAR = r"(?:19|20)\d\d"
_MONTH = "(?:0[1-9]|1[0-2])"
_DAY = r"(?:[0-2]\d|3[01])"
_DATE = re.compile(
    rf"\d\d?([./-])\d\d?\1{_YEAR}\b.*|{_YEAR}([./-])\d\d?\2\d\d?\b.*|{_YEAR}{_MONTH}{_DAY}|{_YEAR} ?[/-] ?{_YEAR}"
)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[ .,\xa0\u202f]\d{3})+")


def numbers_in(text: str) -> list[str]:
    """For a column or argument that is known to hold phone numbers."""
    return [found for found in _ANY_NUMBER.findall(_without_moments(text)) if is_phone(found)]


def phones_in(written: str, timezone: str) -> Iterator[tuple[str, bool]]:
    """Each with whether it is bare: digits alone, with no word such as "call" before them."""
    text = _without_moments(written)
    region = _region_of(timezone)
    written_as_phones = {match.span(match.lastindex or 0) for match in _WRITTEN_AS_A_PHONE.finditer(text)}
    spans = list(written_as_phones)
    if region is None:
        spans += [match.span() for match in _THREE_GROUPS.finditer(text) if not match[0].endswith("000")]
    spans += _valid_numbers(text, region)
    for start, end in sorted(spans):
        found = text[start:end]
        is_a_figure = (
            _BEFORE_A_FIGURE.search(text, max(start - 40, 0), start)
            or _AFTER_AN_AMOUNT.match(text, end)
            or _DATE.fullmatch(found)
        )
        if is_phone(found) and (found.startswith("+") or not is_a_figure):
            yield found, found.isdecimal() and (start, end) not in written_as_phones


def _valid_numbers(text: str, region: str | None) -> Iterator[tuple[int, int]]:
    if not _ANY_NUMBER.search(" ".join(text.split())):
        return
    # Imported late, so that starting the site does not pay for it.
    import phonenumbers

    for match in phonenumbers.PhoneNumberMatcher(text, region):
        usual = phonenumbers.format_number(match.number, phonenumbers.PhoneNumberFormat.NATIONAL)
        written = re.split(r"\s*[^\d\s().+/\u2010-\u2015-]", match.raw_string)[0]  # Without an extension.
        is_grouped_as_usual = re.findall(r"\d+", usual) == re.findall(r"\d+", written)
        if _THOUSANDS.fullmatch(written) and (digits_of(written).endswith("000") or not is_grouped_as_usual):
            continue
        yield match.start, match.start + len(written)


def _without_moments(text: str) -> str:
    return MOMENT.sub("|", UUID.sub("|", text))


@cache
def _region_of(timezone: str) -> str | None:
    """The zone's country, from the time zone database's own tables. UTC has none."""
    folder = files("tzdata.zoneinfo")
    rows = [line.split("\t") for line in folder.joinpath("zone.tab").read_text("utf-8").splitlines()]
    countries = {row[2]: row[0] for row in rows if not row[0].startswith("#")}
    links = re.findall(r"^L (\S+) (\S+)$", folder.joinpath("tzdata.zi").read_text("utf-8"), re.MULTILINE)
    current_names = {alias: name for name, alias in links}
    return countries.get(timezone) or countries.get(current_names.get(timezone, ""))
