"""Finding text the way a reader would."""

import re
import unicodedata

from blueprint.runtime.tools import patterns
from evals.checks.evidence import CannotCheck
from evals.checks.text import markup, numbers

_PLAIN = str.maketrans(
    dict.fromkeys("‘’‚‛ʼ", "'") | dict.fromkeys("“”„‟", '"') | dict.fromkeys("‐‒–—―−⁃⸺⸻", "-") | {"٫": ".", "٬": ","}
)
# NFKC would turn 1½ into 11/2, and 1042 with a footnote's mark into 10421.
_BESIDE_A_NUMBER = re.compile(r"(?<=\d)(?=[¹²³⁰⁴-⁹₀-₉¼-¾⅐-⅞])")
_OTHER_DIGIT = re.compile(r"(?![0-9])\d")
_THOUSANDS_SPACE = re.compile(r"(?<!\d)[1-9]\d{0,2}(?:[\u00a0\u2009\u202f]\d{3})+(?!\d)")
_MARK = re.compile(r"[*_`~\\\[\]<&]")


def fold(text: str) -> str:
    """One spelling for case, Unicode form, digits, spaces, quotes and dashes."""
    text = unicodedata.normalize("NFKC", _plain(text).casefold()).replace("i\u0307", "i")
    return " ".join(text.split())


def holds(text: str, wanted: str, *, forbidden: bool = False) -> bool:
    """Text that is `forbidden` is also found where it is in doubt: after a minus sign, or as 1.250 for 1250."""
    folded = fold(markup.without_emphasis(as_forbidden(wanted) if forbidden else wanted))
    if not folded:
        return wanted in text
    shown = markup.shown(text)
    if numbers.is_number(folded):
        shown = markup.without_numbering(shown)
        shown = _THOUSANDS_SPACE.sub(lambda number: re.sub(r"\s", "'", number[0]), shown)
    if any(_reads_as(fold(each), folded, forbidden) for each in (shown, *markup.link_addresses(text))):
        return True
    if not _MARK.search(wanted):
        return False
    # The marks themselves may be what is wanted.
    return _find(fold(markup.without_emphasis(text)), folded) or _find(fold(text), fold(wanted))


def as_forbidden(written: str) -> str:
    """Without the curly quotes or invisible characters that pasting adds, with which it would never be found."""
    text = markup.visible(written)
    quoted = re.fullmatch(r"[“‘„”]([^“”]+)[”’“]", text)
    meant = quoted[1] if quoted else text
    return meant if meant.strip() else written


def find_pattern(text: str, pattern: str) -> str | None:
    try:
        return patterns.search(pattern, text)
    except patterns.PatternTooSlow as error:
        raise CannotCheck(str(error)) from error


def as_written_and_shown(text: str) -> list[str]:
    """The forms of a reply that a pattern is tried on."""
    shown = markup.shown(text)
    plain = re.sub(r"(?<=\S)[ \t]+", " ", _plain(markup.without_line_marks(shown)))
    return list(dict.fromkeys([text, shown, plain]))


def _plain(text: str) -> str:
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", _BESIDE_A_NUMBER.sub(" ", markup.visible(text)))
    return _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), text).translate(_PLAIN)


def _reads_as(text: str, wanted: str, forbidden: bool) -> bool:
    if not re.search(r"\d", wanted):
        return _find(text, wanted)
    if numbers.is_number(wanted):
        text = numbers.with_signs_at_digits(text)
    if _find_respelled(text, wanted, doubtful=False):
        return True
    if not forbidden:
        return False
    text = numbers.without_signs(text)
    wanted = numbers.without_signs(wanted)
    return _find_respelled(text, wanted, doubtful=True) or numbers.has_same_digits(text, wanted)


def _find_respelled(text: str, wanted: str, *, doubtful: bool) -> bool:
    if _find(text, wanted):
        return True
    spellings = numbers.respelled(wanted, doubtful=doubtful)
    return any(_find(reading, each) for reading in numbers.respelled(text, doubtful=doubtful) for each in spellings)


def _find(text: str, wanted: str) -> bool:
    marked = numbers.with_lists_marked(text)
    start = text.find(wanted)
    while start >= 0:
        splits_number = numbers.splits_number(marked, start) or numbers.splits_number(marked, start + len(wanted))
        if not (splits_number or _splits_word(text, start)):
            return True
        start = text.find(wanted, start + 1)
    return False


def _splits_word(text: str, cut: int) -> bool:
    """Only in the scripts that put spaces between words, and attach no article or preposition to them."""
    before = cut - 1
    while before >= 0 and unicodedata.combining(text[before]):
        before -= 1
    return before >= 0 and _is_european_letter(text[before]) and _is_european_letter(text[cut])


def _is_european_letter(character: str) -> bool:
    return character.isalpha() and unicodedata.name(character, "").startswith(("LATIN", "GREEK", "CYRILLIC"))
