"""Finds where SQL reads Postgres's clock, in the bodies of functions and DO blocks too."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from blueprint.spec.sql_lexer import Token, tokens_of

KEYWORDS = ("current_date", "current_time", "current_timestamp", "localtime", "localtimestamp")
_FUNCTIONS = ("now", "transaction_timestamp", "statement_timestamp", "clock_timestamp", "timeofday")
_MAY_READ = re.compile(r"current_[dt]|localtime|(?:now|_timestamp|timeofday|age)\W*[(/\\-]", re.IGNORECASE)
_MAY_READ_IN_A_STRING = re.compile(r"['$]\s*(?:now|today|tomorrow|yesterday)|execute", re.IGNORECASE)
# After any other word, a name is being given to something: a table, a column, a variable or a function.
_BEFORE_A_VALUE = re.compile(
    "all|and|assert|asymmetric|between|both|by|case|content|default|distinct|else|elseif|elsif|execute|for|from|having"
    "|if|ilike|in|join|lateral|leading|like|limit|next|not|offset|on|or|perform|placing|range|return|returning|select"
    "|symmetric|then|to|trailing|using|value|variadic|when|where|while|zone"
)
_ROUTINES = ("function", "procedure", "routine", "aggregate")
_RELATIVE_MOMENT = re.compile(r"\s*(?:now|today|tomorrow|yesterday)(?:\s+(?:\d+:[\d:.]+|allballs))?\s*", re.I)
_CHARACTER = re.compile(r"''|.", re.DOTALL)
_ESCAPED_CHARACTER = re.compile(r"\\.|''|.", re.DOTALL)
_ESCAPES = {"\\n": "\n", "\\r": "\r", "\\t": "\t"}


@dataclass(frozen=True)
class ClockReading:
    """One use of `now()`, `current_date` or their like, and where it is in the SQL."""

    name: str
    start: int
    """Of the name, or of the `pg_catalog.` before it."""
    end: int
    """Of the name."""
    precision_end: int | None = None
    """After the `(3)` of `current_timestamp(3)`."""
    is_qualified: bool = False

    def __str__(self) -> str:
        return self.name if self.name in KEYWORDS else f"{self.name}()"


def clock_readings(sql: str) -> Iterator[ClockReading]:
    """Every reading of the clock in the SQL, in no particular order."""
    if not _MAY_READ.search(sql):
        return
    tokens = _tokens(sql)
    words = [token.text.lower() for token in tokens]
    is_listing_routines = False
    for index, token in enumerate(tokens):
        if words[index] == ";":
            is_listing_routines = False
        elif words[index] in _ROUTINES and _at(words, index - 1) in ("drop", "on"):
            is_listing_routines = True
        elif _is_a_body(tokens, words, index):
            body, places = _content(token)
            for inner in clock_readings(body):
                precision_end = inner.precision_end and places[inner.precision_end]
                yield replace(inner, start=places[inner.start], end=places[inner.end], precision_end=precision_end)
        elif not is_listing_routines and (reading := _reading_at(tokens, words, index)):
            yield reading


def readings_in_strings(sql: str, *, is_a_body: bool = False) -> Iterator[str]:
    """Readings that are hidden in strings: `'today'` and its like, and any in SQL that a function builds."""
    if not _MAY_READ_IN_A_STRING.search(sql):
        return
    tokens = _tokens(sql)
    words = [token.text.lower() for token in tokens]
    strings = []
    for index, token in enumerate(tokens):
        if _is_a_body(tokens, words, index):
            yield from readings_in_strings(_content(token)[0], is_a_body=True)
        elif _is_a_string(token):
            strings.append(_content(token)[0])
    yield from (f"'{text.strip()}'" for text in strings if is_relative_moment(text))
    if is_a_body and _builds_sql(words):
        for text in [*strings, "".join(strings)]:
            yield from map(str, clock_readings(text))
            yield from readings_in_strings(text)


def is_relative_moment(text: str) -> bool:
    return bool(_RELATIVE_MOMENT.fullmatch(text))


def _builds_sql(words: Sequence[str]) -> bool:
    following = [_at(words, index + 1) for index, word in enumerate(words) if word == "execute"]
    return any(word not in ("function", "procedure", "on") for word in following)


def _reading_at(tokens: Sequence[Token], words: Sequence[str], index: int) -> ClockReading | None:
    token, first = tokens[index], index
    if words[index] in KEYWORDS:
        if not _starts_a_value(tokens, words, index):
            return None
        has_precision = _at(words, index + 1) == "(" and _at(words, index + 3) == ")"
        return ClockReading(words[index], token.start, token.end, tokens[index + 3].end if has_precision else None)
    name = _name(token)
    if name not in (*_FUNCTIONS, "age") or _at(words, index + 1) != "(":
        return None
    if index > 1 and words[index - 1] == "." and _name(tokens[index - 2]) == "pg_catalog":
        first = index - 2
    is_the_clock = _is_age_of_one_value(words, index) if name == "age" else _at(words, index + 2) == ")"
    if is_the_clock and _starts_a_value(tokens, words, first):
        return ClockReading(name, tokens[first].start, token.end, is_qualified=first < index)
    return None


def _starts_a_value(tokens: Sequence[Token], words: Sequence[str], index: int) -> bool:
    if index == 0:
        return True
    before = words[index - 1]
    if before == ")":
        # As in `distinct on (id) now()`. Otherwise it is an alias.
        return _at(words, _partner(words, index - 1, -1) - 1) in ("on", "operator")
    if tokens[index - 1].kind == "mark":
        return before not in (".", ";", "]", "::")
    return bool(_BEFORE_A_VALUE.fullmatch(before))


def _is_age_of_one_value(words: Sequence[str], index: int) -> bool:
    close = _partner(words, index + 1, 1)
    is_a_with_query = _at(words, close + 1) == "as" and _at(words, close + 2) in ("(", "materialized", "not")
    is_an_indexed_table = _at(words, index - 1) == "on" and "index" in words[max(index - 6, 0) : index]
    names_its_argument = "".join(words[index + 3 : index + 5]) in ("=>", ":=")
    if is_a_with_query or is_an_indexed_table or names_its_argument or close == index + 2:
        return False
    depth = 0
    for word in words[index + 2 : close]:
        depth += (word in ("(", "[")) - (word in (")", "]"))
        if word == "," and depth == 0:
            return False
    return True


def _partner(words: Sequence[str], index: int, step: int) -> int:
    """The index of the parenthesis that matches this one, or one past the end that was reached."""
    depth = 0
    while 0 <= index < len(words):
        depth += (words[index] == "(") - (words[index] == ")")
        if depth == 0:
            break
        index += step
    return index


def _is_a_body(tokens: Sequence[Token], words: Sequence[str], index: int) -> bool:
    if not _is_a_string(tokens[index]):
        return False
    follows_a_language = (_at(words, index - 3), _at(words, index - 2)) == ("do", "language")
    return follows_a_language or _at(words, index - 1) in ("as", "do")


def _is_a_string(token: Token) -> bool:
    return token.kind == "dollar" or (token.kind == "quoted" and not token.text.startswith('"'))


def _content(token: Token) -> tuple[str, Sequence[int]]:
    """What a string holds, and where in the SQL each of its characters, and then its end, is written."""
    if token.kind == "dollar":
        start = token.start + token.text.index("$", 1) + 1
        return token.body, range(start, token.end + 1)
    opening = token.text.index("'") + 1
    pattern = _ESCAPED_CHARACTER if opening > 1 else _CHARACTER
    characters = list(pattern.finditer(token.text, opening, len(token.text) - 1))
    text = "".join(_ESCAPES.get(each[0], each[0][-1]) for each in characters)
    return text, [*(token.start + each.start() for each in characters), token.end - 1]


def _tokens(sql: str) -> list[Token]:
    """The SQL's tokens, with `'it''s'` joined into one."""
    tokens: list[Token] = []
    for token in tokens_of(sql):
        last = tokens[-1] if tokens else None
        if last and last.kind == token.kind == "quoted" and last.end == token.start and last.text[0] == token.text[0]:
            tokens[-1] = Token("quoted", last.text + token.text, last.start, token.end)
        else:
            tokens.append(token)
    return tokens


def _name(token: Token) -> str:
    return token.text[1:-1] if token.text.startswith('"') else token.text.lower()


def _at(words: Sequence[str], index: int) -> str:
    return words[index] if 0 <= index < len(words) else ""
