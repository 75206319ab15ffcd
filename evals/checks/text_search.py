"""Finding text the way a reader would."""

import re
import unicodedata

from blueprint.runtime import patterns
from evals.checks.evidence import CannotCheck

_PLAIN = str.maketrans(
    {**dict.fromkeys("‘’‚‛ʼ", "'"), **dict.fromkeys("“”„‟", '"'), "\u2010": "-"}
    | dict.fromkeys("\u200b\u2060\ufeff\u00ad", "")
)
_EMPHASIS = re.compile(
    r"(\*{1,3}|`{1,3}|~~)(?=[^\s*`])(.{0,1000}?[^\s*`])\1|(?<!\w)(_{1,3})(?=[^\s_])(.{0,1000}?[^\s_])\3(?!\w)"
)
# NFKC would turn 1½ into 11/2, and 1042 with a footnote's mark into 10421.
_BESIDE_A_NUMBER = re.compile(r"(?<=\d)(?=[¹²³⁰⁴-⁹₀-₉¼-¾⅐-⅞])")
# No way of grouping digits has two commas and then ends in fewer than three.
_LIST_OF_NUMBERS = re.compile(r"(?<![\d,])(?:\d++,){2,}\d\d?(?!,?\d)")
_ESCAPED_MARK = re.compile(r"\\([\\`*_#$~\[\]()!.+-])")


def fold(text: str) -> str:
    """One spelling for case, Unicode form, spaces and quotes."""
    text = _BESIDE_A_NUMBER.sub(" ", text)
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).replace("i\u0307", "i")
    return " ".join(text.translate(_PLAIN).split())


def without_emphasis(text: str) -> str:
    for _ in range(3):
        text = _EMPHASIS.sub(lambda match: match.group(2) or match.group(4), text)
    return _ESCAPED_MARK.sub(r"\1", text)


def holds(text: str, wanted: str) -> bool:
    text, wanted = fold(text), fold(wanted)
    if not wanted:
        return False
    if _find(without_emphasis(text), without_emphasis(wanted)):
        return True
    # The marks themselves may be what is wanted.
    return bool(re.search(r"[*_`~\\]", wanted)) and _find(text, wanted)


def find_pattern(text: str, pattern: str) -> str | None:
    try:
        return patterns.search(pattern, text)
    except patterns.PatternTooSlow as error:
        raise CannotCheck(str(error)) from error


def _find(text: str, wanted: str) -> bool:
    start = text.find(wanted)
    numbers = _LIST_OF_NUMBERS.sub(lambda found: found.group().replace(",", ";"), text)
    while start >= 0:
        if not (_splits_number(numbers, start) or _splits_number(numbers, start + len(wanted))):
            return True
        start = text.find(wanted, start + 1)
    return False


def _splits_number(text: str, cut: int) -> bool:
    """Whether a cut here falls inside 10420, 12.50, -5 or 1,042. A comma before four digits is a list's."""
    before, after = text[max(cut - 2, 0) : cut], text[cut : cut + 5]
    if before[-1:].isdecimal():
        return bool(re.match(r"\.?\d|,\d{1,3}(?!\d)", after))
    if len(before) == 2 and before[0].isdecimal():
        return bool(re.match(r"\.\d|,\d{1,3}(?!\d)", before[1] + after))
    return after[:1].isdecimal() and re.fullmatch(r"[ (:=$€£]?[-−.]", before) is not None
