"""The database functions and triggers that a statement sets off, and what is sure to break inside them.

Postgres lets a migration rename or drop what a function's body names.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import psycopg

from blueprint.runtime.app import RunningApp
from blueprint.runtime.errors import CodeError
from blueprint.runtime.fit import plpgsql
from blueprint.runtime.fit.dynamic_schema import is_unpredictable, names_made_by
from blueprint.runtime.fit.inspection import describe, lacks_a_name
from blueprint.runtime.sql_names import mentions, unquoted
from blueprint.spec.sql_lexer import Statement, Token, code_only, tokens_of

_ROUTINES = """
select p.oid, proname as name, lanname as language, prosrc as body, coalesce(proargnames, '{}') as arguments,
    (select substr(setting, 13) from unnest(proconfig) setting where setting ^@ 'search_path=') as search_path
from pg_proc p join pg_language l on l.oid = prolang
where p.oid >= 16384 and lanname in ('sql', 'plpgsql') and not pronamespace::regnamespace::text ^@ '_greenroom'
    and not exists (select from pg_depend where classid = 'pg_proc'::regclass and objid = p.oid and deptype = 'e')
"""
_TRIGGERS = """
select tgname as name, tgfoid as routine, relname as table, tgtype as events,
    array_remove(array[tgoldtable::text, tgnewtable::text], null) as transition_tables,
    array(select attname::text from pg_attribute where attrelid = tgrelid and attnum = any(tgattr)) as watched,
    array(select attname::text from pg_attribute where attrelid = tgrelid and not attisdropped) as columns
from pg_trigger join pg_class c on c.oid = tgrelid
where not tgisinternal and tgenabled in ('O', 'A') and pg_table_is_visible(c.oid) order by tgname
"""
_INSERT, _DELETE, _UPDATE = 4, 8, 16
_WRITE = re.compile(r'\b(insert into|delete from|update) (?:only )?(?:public \. )?("[^"]+"|\w+)(?! \.|\w)', re.I)
_EVENTS = {"insert into": _INSERT, "delete from": _DELETE, "update": _UPDATE}
_GUARDED = re.compile(r"\bexception when\b|\btg_(table_name|relname|relid|argv|name)\b", re.I)
# After `from prices old`, `old.x` is no longer the trigger's row.
_ALIAS = re.compile(r"(\b(from|join) [\w. ]+?|\bas|\bwith|\)) (old|new)\b(?! \.)", re.I)
_REFERENCE = re.compile(r'("[^"]+"|[\w$]+)(\s*\.\s*("[^"]+"|[\w$]+|\*))*')
_USUAL_SCHEMAS = frozenset({"public", "extensions", "pg_catalog", "pg_temp", "user"})
_MOST_VARIABLES = 200


@dataclass(frozen=True)
class Routine:
    oid: int
    name: str
    language: str
    body: str
    arguments: list[str]
    search_path: str | None

    @cached_property
    def tokens(self) -> list[Token]:
        return list(tokens_of(self.body))

    @cached_property
    def is_guarded(self) -> bool:
        """It handles errors, or asks what exists or which table it is on."""
        code = code_only(self.body)
        return bool(_GUARDED.search(code)) or is_unpredictable([code])


@dataclass(frozen=True)
class Trigger:
    name: str
    routine: int
    table: str
    events: int
    transition_tables: list[str]
    watched: list[str]
    columns: list[str]


class Routines:
    """An app's database functions and triggers. Reading them raises CodeError."""

    def __init__(self, running: RunningApp, made_by_code: set[str]) -> None:
        self._running = running
        with running.reading() as connection:
            routines = [Routine(*row) for row in connection.fetch(_ROUTINES)]
            self._triggers = [Trigger(*row) for row in connection.fetch(_TRIGGERS)]
        self._by_oid = {routine.oid: routine for routine in routines}
        self._by_name: dict[str, list[Routine]] = {}
        for routine in routines:
            self._by_name.setdefault(routine.name, []).append(routine)
        self._problems: dict[int, str | None] = {}
        self.made_at_run_time = made_by_code | names_made_by(routine.body for routine in routines)

    def problems_behind(self, sql: str) -> Iterator[str]:
        for name in self._called_in(sql):
            # Which of several functions of one name is called depends on the values.
            problems = [self._problem_of(routine) for routine in self._by_name[name]]
            if all(problems):
                yield f"It calls the database function `{name}`, which fails: {problems[0]}"
        for trigger in self._fired_by(sql):
            problem = self._missing_field(trigger) or self._problem_of(self._by_oid[trigger.routine])
            if problem:
                yield f"It sets off the trigger `{trigger.name}` on `{trigger.table}`, which fails: {problem}"

    def _called_in(self, sql: str) -> list[str]:
        tokens = list(tokens_of(sql))
        names = [
            unquoted(name.text)
            for before, name, after in zip(tokens, tokens[1:], tokens[2:], strict=False)
            if after.text == "(" and before.text.lower() not in ("into", "with", "as", "table")
        ]
        return [name for name in dict.fromkeys(names) if name in self._by_name]

    def _fired_by(self, sql: str) -> Iterator[Trigger]:
        code = " ".join("''" if token.text.endswith("'") else token.text for token in tokens_of(sql))
        for verb, written in _WRITE.findall(code):
            event = _EVENTS[verb.lower()]
            if event == _INSERT and "do update set" in code.lower():
                event |= _UPDATE
            for trigger in self._triggers:
                is_watching = not trigger.watched or mentions(code.lower().partition(" where ")[0], *trigger.watched)
                events = trigger.events if is_watching else trigger.events & ~_UPDATE
                if trigger.table == unquoted(written) and events & event and trigger.routine in self._by_oid:
                    yield trigger

    def _missing_field(self, trigger: Trigger) -> str | None:
        routine = self._by_oid[trigger.routine]
        if routine.is_guarded or trigger.table in self.made_at_run_time or _ALIAS.search(code_only(routine.body)):
            return None
        columns = set(trigger.columns)
        if mentions(routine.body, "if", "case"):
            # A function that serves several tables may have a branch for each.
            columns.update(*(other.columns for other in self._triggers if other.routine == routine.oid))
        missing = [field for field in plpgsql.fields_of_rows(routine.tokens) if field not in columns]
        return f"`{trigger.table}` has no column `{missing[0]}`." if missing else None

    def _problem_of(self, routine: Routine) -> str | None:
        if routine.oid not in self._problems:
            # Set first, since a function may call itself.
            self._problems[routine.oid] = None
            if not routine.is_guarded:
                own = self._sql_problem(routine) if routine.language == "sql" else self._plpgsql_problem(routine)
                # What it calls would inherit its schemas.
                has_usual_path = _USUAL_SCHEMAS.issuperset(re.findall(r"\w+", routine.search_path or ""))
                behind = self.problems_behind(routine.body if has_usual_path else "")
                self._problems[routine.oid] = own or next(behind, None)
        return self._problems[routine.oid]

    def _sql_problem(self, routine: Routine) -> str | None:
        if mentions(routine.body, *self.made_at_run_time):
            return None
        try:
            with self._running.reading() as connection:
                if routine.search_path is not None:
                    connection.fetch("select set_config('search_path', %s, true)", [routine.search_path])
                connection.fetch("select pg_catalog.fmgr_sql_validator(%s::oid)", [routine.oid])
        except CodeError as error:
            if isinstance(error.__cause__, psycopg.Error) and lacks_a_name(self._running, error.__cause__):
                return error.message
        return None

    def _plpgsql_problem(self, routine: Routine) -> str | None:
        variables = {name.lower() for name in (*plpgsql.variables_in(routine.tokens), routine.name, *routine.arguments)}
        unknown_tables = self.made_at_run_time.union(*(trigger.transition_tables for trigger in self._triggers))
        for query in plpgsql.queries_in(routine.body, routine.tokens):
            problem = None if mentions(query, *unknown_tables) else self._query_problem(query, variables, routine)
            if problem:
                return problem
        return None

    def _query_problem(self, query: str, variables: set[str], routine: Routine) -> str | None:
        """Each variable that Postgres takes for a missing column becomes a null, until none is left."""
        query = re.sub(r"\$\d+", "null", query)
        replaced: set[str] = set()
        for _ in range(_MOST_VARIABLES):
            found = describe(self._running, Statement(query, 1, ()), {}, routine.search_path)
            if found.error is None or not lacks_a_name(self._running, found.error):
                return None
            start = int(found.error.diag.statement_position or 0) - 1
            reference = _REFERENCE.match(query, max(start, 0))
            if reference is None:
                return found.message
            names = [name.strip().strip('"').lower() for name in reference[0].split(".")]
            if names[0] not in variables:
                # In a subquery, a variable may have given a column its name.
                return None if {names[-1], "*"} & replaced else found.message
            replaced.add(names[-1])
            query = f"{query[: reference.start()]}null{query[reference.end() :]}"
        return None
