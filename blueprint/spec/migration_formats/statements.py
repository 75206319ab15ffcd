"""Statements about the server that a migration was written for, which can be told apart without a database.

An app has one database and one owner. Nothing here skips a statement that makes or changes a table, a row, a function
or a trigger of the app's.
"""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from blueprint.common.problems import Problem
from blueprint.spec.sql_lexer import Statement, Token, split_statements, tokens_of

NOT_FORCED = "FORCE ROW LEVEL SECURITY is lifted: policies limit every caller, but not seeds, hooks or checks."
_ONE_OWNER = "Skipped changes of owner: everything belongs to the app's own role."
_CHANGE = "(?:create|alter|drop)"
_SUPABASE_EVENT_TRIGGERS = r"(?:pgrst_\w*watch|issue_(?:pg|graphql)_\w+|graphql_watch_\w+|ensure_rls)"
_HARMLESS_PSQL = re.compile(
    r"\\(?:(?:un)?restrict|c|connect|q?echo|timing|encoding|pset|(?:un)?set\s+(?:ON_ERROR_\w+|ECHO|QUIET|VERBOSITY))"
    r"(?:\s[^\\]*)?"
)
# Each is matched against the start of a statement's outline.
_SKIPPED = {
    rf"(?:{_CHANGE}|comment on) database|(?:grant|revoke) .*\bon database \S+ (?:to|from|,)": (
        "Skipped statements about whole databases, their settings included: the app has a database of its own."
    ),
    rf"(?:{_CHANGE}|comment on) (?:role|group|user(?! mapping (?:for|if)))|(?:grant|revoke)(?!.* on )": (
        "Skipped making and changing roles, which belong to the whole server."
    ),
    r"(?:re)?set (?:session |local )?(?:role(?! \.)|session authorization|session_authorization)": (
        "Skipped switching roles: migrations run as the app's own role."
    ),
    r"reassign owned|alter (?!policy)(?!.* (?:rename|,) ).* owner to \S+$": _ONE_OWNER,
    r"alter default privileges (?:in schema .* )?for (?:role|user)": "Skipped default privileges for other roles.",
    rf"(?:{_CHANGE}|comment on) (?:publication|subscription)": "Skipped publications and subscriptions.",
    rf"{_CHANGE} tablespace|set default_tablespace (?:=|to)(?! ''$)": "Skipped tablespaces.",
    r"alter system": "Skipped ALTER SYSTEM, which changes the whole server.",
    r"comment on extension": "Skipped comments on extensions.",
    r"security label": "Skipped security labels: no column is masked or encrypted by one.",
    rf"(?:{_CHANGE}|comment on) event trigger (?:if exists )?\"?{_SUPABASE_EVENT_TRIGGERS}\"?": (
        "Skipped the event triggers of Supabase's own services."
    ),
    r"set (?:client_encoding (?:=|to)|names)(?! '?utf-?8'?$)": "Skipped a change of encoding: files are sent as UTF-8.",
}
_RULES = [(re.compile(rf"(?:{pattern})(?: |$)"), note) for pattern, note in _SKIPPED.items()]
_FIRST_WORDS = {"create", "alter", "drop", "comment", "grant", "revoke", "set", "reset", "reassign", "security"}


@dataclass(frozen=True)
class Adapted:
    """A statement as it will be run here, with a note if that differs from what was written."""

    statement: Statement | None
    """What runs in its place, if anything."""
    note: str | None = None


def adapt(statement: Statement) -> Adapted:
    if statement.is_psql_command and _HARMLESS_PSQL.fullmatch(statement.text):
        return Adapted(None, "Skipped psql's own commands, such as \\connect and \\restrict.")
    if not _FIRST_WORDS.intersection(statement.words[:1]):
        return Adapted(statement)
    outline = outline_of(statement)
    for rule, note in _RULES:
        if rule.match(outline):
            return Adapted(None, note)
    if outline.startswith("alter table") and (found := find(statement, "(?!no$).*", "force", "row", "level")):
        return Adapted(replaced(statement, found[1:2], "no force"), NOT_FORCED)
    if outline.startswith("alter table") and (found := find(statement, "(?!rename$|column$).*", "owner", "to", ".*")):
        is_rename = " rename " in outline and " , " not in outline
        return Adapted(statement) if is_rename else Adapted(replaced(statement, found[3:], "current_user"), _ONE_OWNER)
    if outline.startswith("create schema") and (found := find(statement, ".*", "authorization", ".*")):
        is_named_after_role = found[0].text.lower() in ("schema", "exists")
        return Adapted(replaced(statement, found[1:2] if is_named_after_role else found[1:], ""), _ONE_OWNER)
    return Adapted(statement)


def outline_of(statement: Statement) -> str:
    """Its tokens outside parentheses, in lower case and one space apart. Quoted text holds no spaces."""
    depth, parts = 0, []
    for token in tokens_of(statement.text):
        depth += token.text == "("
        if depth == 0:
            parts.append(re.sub(r"\s", "_", token.text[:100].lower()))
        depth -= token.text == ")"
    return " ".join(parts)


def find(statement: Statement, *patterns: str) -> list[Token]:
    """The first run of tokens that match the patterns, one each."""
    tokens = list(tokens_of(statement.text))
    for start in range(len(tokens) - len(patterns) + 1):
        run = tokens[start : start + len(patterns)]
        if all(re.fullmatch(each, token.text, re.I | re.S) for each, token in zip(patterns, run, strict=True)):
            return run
    return []


def replaced(statement: Statement, tokens: Sequence[Token], text: str) -> Statement:
    """With `text` in place of a run of tokens, and as many lines as before."""
    start, end = tokens[0].start, tokens[-1].end
    lines = "\n" * statement.text.count("\n", start, end)
    return dataclasses.replace(statement, text=f"{statement.text[:start]}{text}{lines}{statement.text[end:]}")


def psql_problems(file: str, sql: str) -> Iterator[Problem]:
    if not re.search(r"(?m)^\s*\\[a-z]", sql):
        return
    databases: set[str] = set()
    for statement in (each for each in split_statements(sql) if each.is_psql_command):
        command, *arguments = statement.text.split()
        if adapt(statement).statement:
            yield Problem(file, statement.line, f"`{command}` is a psql command, not SQL. Write its effect as SQL.")
        elif command in ("\\c", "\\connect") and arguments:
            databases |= {arguments[-1].strip('";')} - {"postgres", "template1", "-"}
            if len(databases) > 1:
                advice = "An app has one: dump it alone, with pg_dump."
                yield Problem(file, statement.line, f"This file fills several databases. {advice}")
                return
