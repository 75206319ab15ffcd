"""An app's policies, and which of them some SQL meets, as far as its text shows."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from blueprint.runtime.postgres.connection import AppConnection
from blueprint.runtime.reach import read_definitions
from blueprint.runtime.row_security.grants import read_revokes
from blueprint.spec.analysis.used_parts import possible_sql, tables_in
from blueprint.spec.analysis.uses import Place
from blueprint.spec.models import AppFile
from blueprint.spec.sql_lexer import code_only
from blueprint.spec.supabase_needs import AUDIENCES

_TABLES = """select case when nspname = 'public' then '' else nspname || '.' end || relname from pg_catalog.pg_class
join pg_catalog.pg_namespace n on n.oid = relnamespace where relrowsecurity"""
_POLICIES = """select case when schemaname = 'public' then '' else schemaname || '.' end || tablename,
    lower(cmd), permissive = 'PERMISSIVE', roles::text[], qual, with_check from pg_catalog.pg_policies"""
_CALLED = re.compile(r'(?:"([^"]+)"|([\w$]+))\s*\(')
_WRITES = re.compile(r"\b(?:insert(?= into| \(| values)|(?<!for )update|delete)\b")
_BUILDS_SQL = re.compile(r"^do\b|\bexecute\b")
USES_UID = re.compile(r"""\buid"?\s*\(|->>?\s*'sub'|\bclaim\.sub\b""", re.IGNORECASE)


@dataclass(frozen=True)
class Policy:
    command: str
    is_permissive: bool
    roles: tuple[str, ...]
    conditions: tuple[str, ...]
    """Its USING, or its WITH CHECK, or both in that order."""

    def is_for(self, audience: str) -> bool:
        return "public" in self.roles or audience in self.roles


@dataclass(frozen=True)
class Use:
    """One kind of statement on one secured table, with the policies that apply to it."""

    table: str
    command: str
    policies: tuple[Policy, ...]

    @property
    def is_closed(self) -> bool:
        return not any(policy.is_permissive for policy in self.policies)

    @property
    def conditions(self) -> list[str]:
        """Those that can decide anything: beside a permissive `true`, no other permissive policy does."""
        deciding = []
        for is_permissive in (True, False):
            parts = [
                policy.conditions[:1] if self.command in ("select", "delete") else policy.conditions
                for policy in self.policies
                if policy.is_permissive == is_permissive
            ]
            if not (is_permissive and {"true"} in map(set, parts)):
                deciding += [condition for part in parts for condition in part if condition != "true"]
        return deciding


@dataclass(frozen=True)
class ClosedUse:
    """A tool or page that uses a secured table which no policy opens to any caller."""

    section: str
    """`tools` or `pages`."""
    name: str
    tables: list[str]
    limited_tables: list[str]
    """Its other secured tables, whose policies `as_owner` would lift too."""

    def __str__(self) -> str:
        closed, limited = (", ".join(f"`{table}`" for table in each) for each in (self.tables, self.limited_tables))
        sentence = (
            f"The {self.section.removesuffix('s')} `{self.name}` gets no rows from {closed}: "
            "row-level security is on there, with no policy for any caller."
        )
        if limited:
            sentence += f" If it saw every row, it would also show everyone’s rows of {limited}."
        return sentence


class Policies:
    """Every policy and revoke of an app, and the database code through which SQL can meet a policy."""

    def __init__(self, connection: AppConnection) -> None:
        self.by_table: dict[str, list[Policy]] = {table: [] for (table,) in connection.fetch(_TABLES)}
        """Every secured table, named as builders write it."""
        for table, command, is_permissive, roles, using, check in connection.fetch(_POLICIES):
            policy = Policy(command, is_permissive, tuple(roles), tuple(filter(None, [using, check])))
            # With no condition at all, a policy allows nothing.
            if policy.conditions and table in self.by_table:
                self.by_table[table].append(policy)
        self.definitions: dict[tuple[str, str], list[tuple[str, bool]]] = defaultdict(list)
        """By kind and name: the code, and whether it runs with the caller's rights."""
        for kind, name, body, runs_as_caller in read_definitions(connection):
            self.definitions[kind, name].append((body, runs_as_caller))
        self.revokes = read_revokes(connection)
        self._uses: dict[tuple[str, str], set[Use]] = {}

    def closed_uses(self, app: AppFile) -> list[ClosedUse]:
        closed = {
            table
            for table, policies in self.by_table.items()
            if not any(policy.is_permissive and policy.is_for(each) for policy in policies for each in AUDIENCES)
        }
        found: dict[Place, set[str]] = defaultdict(set)
        for place, code in possible_sql(app):
            if place.section in ("tools", "pages") and not getattr(app, place.section)[place.name].as_owner:
                found[place] |= {use.table for each in AUDIENCES for use in self.uses_in(code, each)}
        return [
            ClosedUse(place.section, place.name, sorted(tables & closed), sorted(tables - closed))
            for place, tables in found.items()
            if tables & closed
        ]

    def uses_in(self, code: str, audience: str) -> set[Use]:
        """Through views, functions, triggers and other policies too, where those run as the caller."""
        if (code, audience) not in self._uses:
            self._uses[code, audience] = set(self._find_uses(code, audience))
        return self._uses[code, audience]

    def needs_uid(self, use: Use) -> bool:
        texts = use.conditions
        for text in texts:
            if USES_UID.search(text):
                return True
            texts += [body for body, _ in self._functions_called(text) if body not in texts]
        return False

    def _find_uses(self, code: str, audience: str) -> Iterator[Use]:
        texts = [(code, True)]
        for text, is_callers in texts:
            behind = [(body, True) for body, runs_as_caller in self._functions_called(text) if runs_as_caller]
            for name, command in _commands_in(text):
                bare_name = name.rpartition(".")[2]
                behind += self.definitions.get(("view", bare_name), ())
                if command != "select":
                    behind += self.definitions.get(("trigger", bare_name), ())
                table = self.table_named(name)
                if table and is_callers:
                    applying = [each for each in self.by_table[table] if each.command in (command, "all")]
                    use = Use(table, command, tuple(each for each in applying if each.is_for(audience)))
                    behind += [(condition, True) for condition in use.conditions]
                    yield use
            texts += [each for each in dict.fromkeys(behind) if each not in texts]

    def table_named(self, name: str) -> str | None:
        if name in self.by_table:
            return name
        # A function can set its own search path.
        return next((table for table in self.by_table if table.endswith(f".{name}")), None)

    def _functions_called(self, code: str) -> Iterator[tuple[str, bool]]:
        for in_quotes, bare in _CALLED.findall(code):
            yield from self.definitions.get(("function", in_quotes or bare.lower()), ())


def _commands_in(code: str) -> Iterator[tuple[str, str]]:
    """Each name that stands where a table would, and what is done to it."""
    if _BUILDS_SQL.search(code_only(code).lower()):
        code = re.sub(r"'|\$\w*\$", " ", code)
    for statement in code_only(code).split(" ; "):
        words = statement.lower()
        writes = set(_WRITES.findall(words))
        # Postgres lets a write find, and give back, only rows that the caller may read.
        if " returning " in words or (writes - {"insert"} and " where " in words):
            writes.add("select")
        # Postgres writes a join back as `from (a join b …)`.
        for name, is_written in tables_in(re.sub(r"(?i)\b(from|join)(?: \()+ (?!select\b)", r"\1 ", statement)):
            for command in writes if is_written else {"select"}:
                yield name, command
