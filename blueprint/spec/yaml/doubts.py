"""Valid YAML that does not say what its writer probably meant. Each function gives a message, or None."""

import re
import unicodedata
from itertools import pairwise

from blueprint.common.text import shorten
from blueprint.spec.code import check_python

ODD_SPACES = "\u00a0\u1680\u2000-\u200a\u202f\u205f\u3000"
INVISIBLE = "\u200b\u200e\u200f\u2060\ufeff"
_CUT_SHORT = re.compile(r"[ \t]+#[^\s#].*| # \d.*")
_ODD_END = re.compile(f"^[{ODD_SPACES}{INVISIBLE}]|[{ODD_SPACES}{INVISIBLE}]$")
_SWALLOWED_LINE = re.compile(r"\n *(- .*|[a-z_]+[:：][^\s/].*)")
_THOUSANDS = re.compile(r",\d{3}(?!\d)[.\d]*")
_ESCAPE = re.compile(r"\\\\|\\[abefv0]|\b[A-Z]:\\[ntr](?=[a-z])")
_PATTERN_KEYS = frozenset({"matches", "not_matches", "$matches", "pattern"})
_COMMENT_MARKS = {"sql": "--", "profile": "--", "table": "--", "python": "#"}


def name_of(character: str) -> str:
    return f"U+{ord(character):04X}, {unicodedata.name(character, 'a control character').lower()}"


def visible(text: str) -> str:
    """With tabs and other characters that cannot be seen spelled out."""
    return re.sub(f"[{ODD_SPACES}{INVISIBLE}]", lambda odd: f"<{name_of(odd.group())}>", text).replace("\t", "<tab>")


def _quoted(text: str) -> str:
    return "'" + shorten(text, 80).replace("'", "''") + "'"


def doubt_of_unquoted(value: str, text: str, start: int, end: int) -> str | None:
    after = text[end : end + 1]
    rest = _CUT_SHORT.match(text, end) if after == " " else None
    if rest:
        whole = _quoted((value + rest.group()).strip())
        cause = f"`{shorten(rest.group().strip(), 40)}` is read as a comment, and left out."
        return f"{cause} If it is part of the text, write {whole}. A comment starts with two spaces and `# `."
    rest = _THOUSANDS.match(text, end) if after == "," and value[-1:].isdigit() else None
    if rest:
        whole = value + rest.group()
        return f"`{whole}` is read as two items. For one, write {_quoted(whole)}. For two, put a space after the comma."
    if not value.isascii():
        if value[0] in "“‘„”" and value[-1] in "”’“" and not re.search("[“”]", value[1:-1]):
            return f"Curly quotes are read as part of the text. If they are not, write {_quoted(value[1:-1])}."
        odd = _ODD_END.search(value)
        if odd:
            return f"This text starts or ends with a character that cannot be seen ({name_of(odd.group())}). Remove it."
    line = _SWALLOWED_LINE.search(text, start, end) if end - start > len(value) else None
    if line:
        cause = f"`{shorten(line[1], 40)}`, below, is read as more of this line's text."
        return f"{cause} Check its indentation, or start text of several lines with `|`."
    return None


def doubt_of_escapes(source: str) -> str | None:
    escape = next((found[-2:] for found in _ESCAPE.findall(source) if found != "\\\\"), None)
    if escape:
        cause = f"In double quotes, `{escape}` is read as a control character."
        return f"{cause} To keep the backslash, use single quotes: {_quoted(source[1:-1])}"
    return None


def is_broken_pattern(key: object, value: str) -> bool:
    """A word boundary that became a backspace is never found, so `not_matches` would pass for ever."""
    return key in _PATTERN_KEYS and "\b" in value


def harm_of_joining_lines(key: object, value: str, source: str) -> str | None:
    """For text of several lines that does not start with `|`."""
    advice = f"Write `{key}: |`, with the code on the lines below."
    comment = _comment_that_swallows_code(key, value, source)
    if comment:
        return f"YAML joins these lines into one, so the code after `{shorten(comment, 40)}` is commented out. {advice}"
    if key == "python" and "\n" not in value.strip() and "\n" in source.removeprefix(">").strip():
        try:
            check_python(value)
        except ValueError:
            return f"YAML joins these lines into one, so the Python is not valid. {advice}"
    return None


def _comment_that_swallows_code(key: object, value: str, source: str) -> str | None:
    """Joined to the line above, `where id = :id` can become part of a comment, and leave a `delete` of every row."""
    mark = _COMMENT_MARKS.get(str(key))
    if not mark or mark not in value:
        return None
    lines = source.split("\n")[source.startswith(">") :]
    lines[0:1] = [line.lstrip("\"'") for line in lines[:1]]
    for line, following in pairwise(line.strip() for line in lines):
        comment = re.match(rf"""(?:[^'"]|'[^']*'|"[^"]*")*?({mark}.*)""", line)
        if comment and following and not following.startswith(mark) and f"{comment[1]} {following[0]}" in value:
            return comment[1]
    return None
