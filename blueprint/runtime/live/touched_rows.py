"""Finds the rows that one tool call depended on, just after it has ended."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from blueprint.runtime.app import ToolOutcome
from blueprint.runtime.changes.capture import RowEvent
from blueprint.runtime.live.possible_keys import possible_keys
from blueprint.runtime.live.row_reading import RowReader, TextRow
from blueprint.runtime.postgres.connection import AppConnection
from blueprint.runtime.reach import Reach
from blueprint.runtime.schema.catalog import Key, Relation, read_catalog
from blueprint.runtime.sql_names import mentions
from blueprint.runtime.tools.table_tools import holds_an_address
from blueprint.runtime.values import to_json_value
from blueprint.spec.models import AppFile

Found = tuple[Relation, TextRow]
Written = tuple[Relation, TextRow | None, TextRow | None]
"""A row before and after one write."""

_MOST_KEYS = 5000
_POLICIES = "select tablename, concat_ws(' ', qual, with_check) from pg_policies"


class TouchedRowFinder:
    """Finds the live rows that a call read or wrote, so that a case made from it can be seeded with them."""

    def __init__(self, connection: AppConnection, reader: RowReader, app: AppFile) -> None:
        self._reader = reader
        self._app = app
        self._catalog = read_catalog(connection)
        self._reach = Reach(connection, app.hooks.values())
        self._policies = connection.fetch(_POLICIES)

    def written(self, events: Sequence[RowEvent]) -> list[Written]:
        logged: dict[str, dict[str, None]] = defaultdict(dict)
        for event in events:
            if event.table.name in self._catalog.tables:
                logged[event.table.name] |= dict.fromkeys(filter(None, (event.old, event.new)))
        rows: dict[tuple[str, str | None], TextRow] = {}
        for name, texts in logged.items():
            read = self._reader.from_json(self._catalog.tables[name], list(texts)) if texts else []
            rows |= {(name, text): row for text, row in zip(texts, read, strict=False)}
        return [
            (self._catalog.tables[name], rows.get((name, event.old)), rows.get((name, event.new)))
            for event in events
            if (name := event.table.name) in logged
            and (event.old or event.new)
            and all((name, text) in rows for text in (event.old, event.new) if text)
        ]

    def profile_rows(self, me: dict[str, Any]) -> Iterator[Found]:
        role = self._app.roles.get(me.get("role", ""))
        me = to_json_value(me)
        if role is None or role.profile is None:
            return
        anything = possible_keys(list(me.values()))
        for table in self._tables_in(self._reach.code_behind(role.profile, writes=False)):
            # A profile may find its row by an address that is not unique, and give back no key at all.
            addresses = [name for name, column in table.columns.items() if holds_an_address(column)]
            unique = {key.columns for key in table.keys}
            for key in [*table.keys, *(Key((name,)) for name in addresses if (name,) not in unique)]:
                values = [possible_keys(me[name]) if name in me else anything for name in key.columns]
                yield from ((table, row) for row in self._reader.with_key_among(table, key, values))

    def account_rows(self, me: dict[str, Any]) -> list[Found]:
        """The user's row in `auth.users`, which gives `auth.uid()`."""
        table = self._catalog.tables.get("auth.users")
        if table is None or "email" not in table.columns or not me.get("email"):
            return []
        rows = self._reader.with_key_among(table, Key(("email",), ("lower",)), [[me["email"].lower()]])
        return [(table, row) for row in rows]

    def policy_rows(self, tool: str, outcome: ToolOutcome) -> Iterator[Found]:
        """The user's own rows in tables that only the call's policies read, such as their memberships."""
        code = self._code_of(tool, outcome)
        policies = "\n".join(condition for table, condition in self._policies if mentions(code, table))
        conditions = self._reach.code_behind(policies, writes=False)
        tables = [table for table in self._tables_in(conditions) if not mentions(code, table.bare_name)]
        if not tables:
            return
        ids = [row.get("id") for _, row in self.account_rows(outcome.me)]
        mine = possible_keys(to_json_value([*ids, outcome.me.get("id"), outcome.me.get("email")]))
        for table in tables:
            for name, column in table.columns.items():
                if column.kind == "uuid" or holds_an_address(column):
                    yield from ((table, row) for row in self._reader.with_key_among(table, Key((name,)), [mine]))

    def named_rows(self, tool: str, outcome: ToolOutcome) -> Iterator[Found]:
        """The rows whose keys the call mentions, in the tables that it can reach."""
        code = self._code_of(tool, outcome)
        said = [outcome.args, outcome.defaults, outcome.result, outcome.error.message if outcome.error else None]
        keys = possible_keys(to_json_value([*said, [sent.args for sent in outcome.outbound]]))
        self._reader.was_cut |= len(keys) > _MOST_KEYS
        mine = possible_keys(to_json_value(list(outcome.me.values())))
        constants = re.findall(r"'([^'\s]{1,100})'", code)
        for table in self._tables_in(code):
            referring = {name for reference in table.references for name in reference.columns}
            for key in table.keys:
                values = []
                for name in key.columns:
                    # The user's own id is 7, say, which is no reason to keep job 7.
                    is_text = table.columns[name].kind in ("text", "enum", "uuid")
                    may_be_mine = is_text or name in referring or len(key.columns) > 1
                    values.append(keys[:_MOST_KEYS] + mine * may_be_mine + constants * is_text)
                yield from ((table, row) for row in self._reader.with_key_among(table, key, values))

    def parents(self, children: Iterable[Found]) -> Iterator[Found]:
        wanted: dict[tuple[str, tuple[str, ...]], dict[tuple[str, ...], None]] = defaultdict(dict)
        for table, row in children:
            for reference in table.references:
                values = tuple(value for name in reference.columns if (value := row[name]) is not None)
                if len(values) == len(reference.columns):
                    wanted[reference.table, reference.to_columns][values] = None
        for (name, columns), combinations in wanted.items():
            table = self._catalog.tables[name]
            yield from ((table, row) for row in self._reader.with_values(table, columns, list(combinations)))

    def first_numbers(self, tool: str, outcome: ToolOutcome, written: list[Written]) -> Iterator[tuple[str, int]]:
        """Each sequence that the call drew from, and the first number that it got."""
        code = self._code_of(tool, outcome)
        drawn: dict[str, list[str | None]] = {
            name: [] for name in self._catalog.sequences if mentions(code, name.rpartition(".")[2].strip('"'))
        }
        for table in self._tables_in(code) if outcome.error else ():
            drawn |= {column.sequence: [] for column in table.columns.values() if column.sequence}
        for table, old, new in written:
            for column in table.columns.values():
                if column.sequence and new and not old:
                    drawn.setdefault(column.sequence, []).append(new[column.name])
        for name, values in drawn.items():
            last = self._reader.last_drawn(name)
            if last is not None:
                earlier = max(len(set(values)) - 1, 0)
                yield name, last - earlier * self._catalog.sequences[name]

    def _code_of(self, name: str, outcome: ToolOutcome) -> str:
        tool = self._app.tools.get(name)
        written = " ".join({event.table.name for event in outcome.events})
        code = f"{tool.python or tool.sql}\n{written}" if tool else ""
        return self._reach.code_behind(code, writes=bool(outcome.events or outcome.error))

    def _tables_in(self, code: str) -> list[Relation]:
        return [table for table in self._catalog.tables.values() if mentions(code, table.bare_name)]
