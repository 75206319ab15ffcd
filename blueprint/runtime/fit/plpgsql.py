"""Takes the SQL out of a PL/pgSQL body, which Postgres itself reads only as each line is reached."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from blueprint.runtime.sql_names import unquoted
from blueprint.spec.sql_lexer import Token

_BUILT_IN = frozenset({"new", "old", "found", "sqlstate", "sqlerrm"})
_QUERIES = frozenset({"select", "insert", "update", "delete", "merge", "with"})
_BEFORE_A_STATEMENT = frozenset({"declare", "begin", "else", "loop"})
_BEFORE_A_CONDITION = frozenset({"if", "elsif", "elseif", "while"})
_ENDS_A_HEADING = _BEFORE_A_CONDITION | {"for", "foreach", "when", "case"}


def variables_in(tokens: Sequence[Token]) -> set[str]:
    """The names of the body's variables and labels. It errs on the side of too many."""
    words = [unquoted(token.text) for token in tokens]
    names = set(_BUILT_IN) | {word for word in words if word.startswith("tg_")}
    is_declaring = False
    for before, word in pairwise(words):
        is_declaring = before == "declare" or (is_declaring and before != "begin")
        if before in ("for", "foreach") or (is_declaring and before in ("declare", ";", "(", ",")):
            names.add(word)
    labels = zip(tokens, tokens[1:], tokens[2:], strict=False)
    return names | {unquoted(label.text) for first, second, label in labels if first.text == second.text == "<"}


def queries_in(body: str, tokens: Sequence[Token]) -> Iterator[str]:
    """Its statements, and its conditions and values as `select`s. Variables are left in them."""
    for piece in _pieces(tokens):
        words = [token.text.lower() for token in piece]
        if words[0] in _QUERIES:
            yield _without_into(body, piece)
        elif words[:2] == ["return", "query"]:
            yield _text(body, piece[2:])
        elif words[:2] == ["return", "next"]:
            yield f"select {_text(body, piece[2:])}"
        elif words[0] == "for" and words[2:3] == ["in"]:
            yield _text(body, piece[3:])
        elif words[0] in ("perform", "return", *_BEFORE_A_CONDITION):
            yield f"select {_text(body, piece[1:])}"
        elif (":", "=") in pairwise(words):
            yield f"select {_text(body, piece[words.index('=') + 1 :])}"


def fields_of_rows(tokens: Sequence[Token]) -> list[str]:
    """Each `x` of `new.x` and `old.x`."""
    return [
        unquoted(field.text)
        for row, dot, field in zip(tokens, tokens[1:], tokens[2:], strict=False)
        if unquoted(row.text) in ("new", "old") and dot.text == "." and field.kind in ("word", "quoted")
    ]


def _pieces(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    piece: list[Token] = []
    for token in tokens:
        word = token.text.lower()
        is_heading = bool(piece) and piece[0].text.lower() in _ENDS_A_HEADING
        if word == ";" or (is_heading and word in ("then", "loop")):
            if piece:
                yield piece
            piece = []
        elif piece or word not in _BEFORE_A_STATEMENT:
            piece.append(token)


def _without_into(body: str, piece: Sequence[Token]) -> str:
    words = [token.text.lower() for token in piece]
    for start in range(1, len(words)):
        if words[start] == "into" and words[start - 1] not in ("insert", "merge"):
            end = start + (3 if words[start + 1 : start + 2] == ["strict"] else 2)
            while words[end : end + 1] in ([","], ["."]):
                end += 2
            return f"{_text(body, piece[:start])} {_text(body, piece[end:])}"
    return _text(body, piece)


def _text(body: str, tokens: Sequence[Token]) -> str:
    return body[tokens[0].start : tokens[-1].end] if tokens else ""
