"""The net effect of a series of writes."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from pydantic import BaseModel

from blueprint.runtime.capture import RowEvent
from blueprint.runtime.values import dump_json, load_json


class Change(BaseModel):
    table: str
    op: Literal["insert", "update", "delete", "create", "alter", "drop"]
    """The last three are changes to the table itself, and have no rows."""
    old: dict[str, Any] | None = None
    new: dict[str, Any] | None = None
    key: list[str] = []
    """The table's primary key."""

    @property
    def row_name(self) -> str:
        """The table and the row's key, such as "jobs 1042"."""
        row = self.old or self.new or {}
        return " ".join([self.table, *(str(row[column]) for column in self.key if column in row)])


def net_changes(events: Iterable[RowEvent]) -> list[Change]:
    by_table: dict[str, list[RowEvent]] = {}
    for event in events:
        by_table.setdefault(event.table.name, []).append(event)
    return [change for name, written in by_table.items() for change in _table_changes(name, written)]


def _table_changes(name: str, events: list[RowEvent]) -> Iterator[Change]:
    # Counting, not replaying: nested triggers can log a row's second write before its first.
    balance: Counter[str] = Counter()
    became: dict[str, str] = {}
    for event in events:
        if event.old is None and event.new is None and event.op != "truncate":
            yield Change(table=name, op=event.op)
        if event.old is not None:
            balance[event.old] -= 1
        if event.new is not None:
            balance[event.new] += 1
        if event.old is not None and event.new is not None and event.old != event.new:
            became[event.old] = event.new

    key = list(events[0].table.key)
    added = +balance

    def identity(row: dict[str, Any]) -> str:
        return dump_json([row.get(column) for column in key])

    added_by_key = {identity(load_json(text)): text for text in added} if key else {}
    for text in (-balance).elements():
        old = load_json(text)
        successor = added_by_key.get(identity(old)) if key else _last_form(text, became, added)
        if successor is None or not added[successor]:
            yield Change(table=name, op="delete", old=old, key=key)
            continue
        added[successor] -= 1
        if dump_json(new := load_json(successor)) != dump_json(old):
            yield Change(table=name, op="update", old=old, new=new, key=key)
    for text in added.elements():
        yield Change(table=name, op="insert", new=load_json(text), key=key)


def _last_form(row: str, became: dict[str, str], added: Counter[str]) -> str | None:
    """For a table with no key: follow the row's updates to a form that is still there."""
    seen = set()
    while row in became and row not in seen:
        seen.add(row)
        row = became[row]
        if added[row]:
            return row
    return None
