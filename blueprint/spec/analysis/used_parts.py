"""Which of the things that a blueprint declares are used by anything, as far as reading its code can tell."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache

from blueprint.spec.analysis.uses import Place, host_calls, python_in, sql_in
from blueprint.spec.models import AppFile
from blueprint.spec.sql_lexer import placeholder_names, tokens_of

_BEFORE_A_TABLE = {"from", "join", "using", "table"}
_BEFORE_A_WRITTEN_TABLE = {"into", "update", "truncate"}
_CLAUSES = {"from", "using", "truncate", "select", "set", "values", "returning", "where", "by", "with", ";"}


@dataclass(frozen=True)
class DeclaredPart:
    """A table or a part of `app.yaml`, and whether anything uses it."""

    place: Place
    is_used: bool
    complaint: str
    """What to say if it is not used."""

    def __str__(self) -> str:
        return f"{self.place} {self.complaint}"


def declared_parts(app: AppFile, tables: Collection[str]) -> Iterator[DeclaredPart]:
    """One for every table, role, tool, hook, notification and signal."""
    uses = {(table, writes) for place, table, writes in table_uses(app, tables) if place.section in ("tools", "hooks")}
    for table in tables:
        yield DeclaredPart(Place("tables", table), any(used == table for used, _ in uses), "is touched by no tool")
    for role in app.roles:
        yield DeclaredPart(Place("roles", role), bool(app.tools_for(role)), "has no tool")
    for name, tool in app.tools.items():
        used = re.findall(r"\w+", tool.python) if tool.python else placeholder_names(tool.sql or "")
        idle = [f"`{parameter}`" for parameter in tool.parameters if parameter not in used]
        fault = f"never uses {', '.join(idle)}" if app.roles_of(tool) else "is open to no role"
        yield DeclaredPart(Place("tools", name), bool(app.roles_of(tool)) and not idle, fault)
    for name, hook in app.hooks.items():
        is_fired = (hook.table.removeprefix("public."), True) in uses
        yield DeclaredPart(Place("hooks", name), is_fired, "is on a table that no tool writes")
    for section, function in (("notifications", "notify"), ("signals", "signal")):
        for name in getattr(app, section):
            yield DeclaredPart(Place(section, name), _is_sent(app, function, name), "is sent by nothing")


def possible_sql(app: AppFile) -> list[tuple[Place, str]]:
    """All the text that may be run as SQL, with the part that holds it."""
    texts = list(sql_in(app))
    # Where a query is put together as the code runs, any text in that code may be part of it.
    worked_out = {call.place for call in host_calls(app) if call.function == "sql" and call.subject is None}
    texts += [(place, re.sub("[\"']", " ", body)) for place, body in python_in(app) if place in worked_out]
    return texts


def table_uses(app: AppFile, tables: Collection[str]) -> Iterator[tuple[Place, str, bool]]:
    """Each place whose SQL names a table, and whether it writes it there."""
    for place, text in possible_sql(app):
        yield from ((place, table, writes) for table, writes in tables_in(text) if table in tables)


@lru_cache(maxsize=256)
def tables_in(sql: str) -> tuple[tuple[str, bool], ...]:
    """Each name that stands where a table would, and whether it is written there."""
    words = [each.text[1:-1] if each.text.startswith('"') else each.text.lower() for each in tokens_of(sql)]
    words = [word for word in words if word != "only"]
    found, clauses = [], [""]
    for at in range(1, len(words)):
        before = words[at - 1]
        if before == "(":
            clauses.append("")
        elif before == ")" and len(clauses) > 1:
            clauses.pop()
        elif before in _CLAUSES:
            clauses[-1] = before
        # In `select id, notes from jobs`, `notes` is a column.
        follows = clauses[-1] if before == "," else before
        writes = follows in _BEFORE_A_WRITTEN_TABLE or words[max(at - 2, 0) : at] == ["delete", "from"]
        if writes or follows in _BEFORE_A_TABLE:
            is_qualified = words[at + 1 : at + 2] == ["."]
            found.append((("".join(words[at : at + 3]) if is_qualified else words[at]).removeprefix("public."), writes))
    return tuple(found)


def _is_sent(app: AppFile, function: str, name: str) -> bool:
    bodies = dict(python_in(app))
    return any(
        call.subject == name or (call.subject is None and re.search(f"[\"']{re.escape(name)}[\"']", bodies[call.place]))
        for call in host_calls(app)
        if call.function == function
    )
