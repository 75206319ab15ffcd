"""Numbers as people write them in a sentence. Every function here takes folded text."""

import re

_CURRENCY = "$€£¥₹"
_PLAIN_GROUPS = (
    r"[1-9]\d{0,2}(?:,\d{3})+",
    r"[1-9]\d?(?:,\d\d)+,\d{3}",
    r"[1-9]\d{0,2}(?:'\d{3})+",
    r"[1-9]\d{0,2}(?:\.\d{3}){2,}",
    r"[1-9]\d{0,2}\.\d{3}(?=,\d| ?€)",
)
_SPACED_GROUPS = r"[1-9]\d{0,2}(?: \d{3})+"
_ONE_DOT = r"[1-9]\d{0,2}\.\d{3}"


def _number(*groupings: str) -> re.Pattern[str]:
    whole = "|".join([*groupings, r"[1-9]\d*", "0", rf"(?<![^ (:={_CURRENCY}-])(?=\.\d)"])
    return re.compile(rf"(?<![\dv])(?<!\d[.,'])({whole})(?:\.(\d+)|,(\d\d?))?(?![.,']?\d)")


_READINGS = (_number(*_PLAIN_GROUPS), _number(*_PLAIN_GROUPS, _SPACED_GROUPS))
_DOUBTFUL_READING = _number(*_PLAIN_GROUPS, _ONE_DOT)
_BARE_NUMBER = re.compile(r"-?[\d.,]*\d")
# No way of grouping digits has two commas and then ends in fewer than three.
_LIST_OF_NUMBERS = re.compile(r"(?<![\d,])(?:\d++,){2,}\d\d?(?!,?\d)")
_SIGN_BEFORE_CURRENCY = re.compile(rf"(?<![^ (:=])-([{_CURRENCY}])(?=\.?\d)")
_MINUS = re.compile(rf"(?<![^ (:={_CURRENCY}])-(?=\.?\d)")
_LONG_NUMBER = re.compile(r"\+?[1-9](?:[ ()-]{0,2}\d){6,}")


def is_number(text: str) -> bool:
    return _BARE_NUMBER.fullmatch(text) is not None


def with_lists_marked(text: str) -> str:
    """Of the same length, with `11,12,13` told from one number."""
    return _LIST_OF_NUMBERS.sub(lambda found: found.group().replace(",", ";"), text)


def with_signs_at_digits(text: str) -> str:
    """`-$42` becomes `$-42`."""
    return _SIGN_BEFORE_CURRENCY.sub(r"\1-", text)


def without_signs(text: str) -> str:
    return _MINUS.sub("", with_signs_at_digits(text))


def respelled(text: str, *, doubtful: bool) -> list[str]:
    """Each way to read the text with its numbers in their shortest form. `doubtful` also reads 1.250 as 1250."""
    readings = (*_READINGS, _DOUBTFUL_READING) if doubtful else _READINGS
    return list(dict.fromkeys(reading.sub(_shortest, text) for reading in readings))


def has_same_digits(text: str, wanted: str) -> bool:
    """Whether `wanted` is a phone, card or account number that the text holds, however either is spaced."""
    if not _LONG_NUMBER.fullmatch(wanted):
        return False
    digits = "[ ()-]{0,2}".join(re.findall(r"\d", wanted))
    return re.search(rf"(?<!\d)(?<!\d[.,]){digits}(?![.,]?\d)", text) is not None


def splits_number(text: str, cut: int) -> bool:
    """Whether a cut here falls inside 10420, 12.50, -5 or 1,042. A comma before four digits is a list's."""
    before = text[max(cut - 2, 0) : cut]
    after = text[cut : cut + 5]
    if before[-1:].isdecimal():
        return bool(re.match(r"\.?\d|,\d{1,3}(?!\d)|'\d{3}(?!\d)", after))
    if len(before) == 2 and before[0].isdecimal():
        return bool(re.match(r"\.\d|,\d{1,3}(?!\d)|'\d{3}(?!\d)", before[1] + after))
    return after[:1].isdecimal() and re.fullmatch(rf"[ (:={_CURRENCY}]?[-.]", before) is not None


def _shortest(number: re.Match[str]) -> str:
    whole = re.sub(r"\D", "", number[1]) or "0"
    fraction = (number[2] or number[3] or "").rstrip("0")
    return f"{whole}.{fraction}" if fraction else whole
