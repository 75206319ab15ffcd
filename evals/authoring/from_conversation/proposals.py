"""Proposes checks that pass only if a case does what the real conversation did."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import tzinfo
from typing import Any

from blueprint.runtime.changes.net_effect import Change
from blueprint.runtime.live.possible_keys import MOMENT, UUID, scalars_in
from blueprint.runtime.live.row_reading import TextRow
from blueprint.runtime.schema.catalog import Catalog, Column, Relation
from blueprint.runtime.values import dump_json, load_json
from blueprint.spec.models import AppFile
from evals.authoring.from_conversation.recorded import MASK, Recorded
from evals.authoring.from_conversation.replay import GeneratedPlaces
from evals.authoring.from_conversation.seed import condition, moment_condition, quoted, where
from evals.checks.base import Check
from evals.checks.comparing.outbound_calls import SendPattern, counted
from evals.checks.comparing.values import agrees, meaning
from evals.checks.registry import parse_check
from evals.checks.text.search import fold

MOST_OF_A_KIND = 20
_LEFT_OUT: Any = object()
_MOST_WORDS_OF_A_PHRASE = 4


def propose_checks(
    recorded: Recorded, app: AppFile, catalog: Catalog, generated: GeneratedPlaces, replayed: Sequence[Change] = ()
) -> dict[str, Check]:
    """The checks, each under a name that says where it came from and that outlasts edits to the replacements."""
    loosener = _Loosener(recorded, generated, app.zone)
    proposed: dict[str, dict[str, Any]] = {}
    for kind in (_calls(recorded, app, loosener), _sends(recorded, loosener), _queries(recorded, catalog, loosener)):
        distinct: dict[str, tuple[str, dict[str, Any]]] = {}
        for name, data in kind:
            distinct.setdefault(dump_json(data), (name, data))
        proposed |= list(distinct.values())[:MOST_OF_A_KIND]
    if not recorded.outbound:
        proposed["nothing-sent"] = {"not_sends": "any"}
    changed = [name for name in recorded.changed_tables if name in catalog.tables]
    # Live data keeps no record of these, such as a materialized view that a tool refreshes.
    changed += [change.table for change in replayed if change.old is None and change.new is None]
    proposed["only-changes"] = {"only_changes": list(dict.fromkeys(changed))}
    return {name: parse_check(data) for name, data in proposed.items()}


class _Loosener:
    """Leaves out what another run would generate afresh, and asks less of what a model would word differently."""

    def __init__(self, recorded: Recorded, generated: GeneratedPlaces, zone: tzinfo) -> None:
        self.generated = generated
        self.zone = zone
        self._typed = set(re.findall(r"\w+", fold(" ".join(recorded.turns))))
        self._today = meaning(recorded.now.date().isoformat(), zone)
        self._seeded = {value for row in recorded.rows for value in row.values.values() if value}
        inserted = dump_json([write.new for write in recorded.writes if not write.old])
        passed = [
            value
            for value in scalars_in([call.args for call in recorded.calls])
            if value not in generated.values
            and not (UUID.fullmatch(value) and value in inserted and value not in self._seeded)
        ]
        self._asked = self._meanings([*recorded.turns, *passed])
        self._known = (self._meanings(self._seeded) - {self._today}) | self._asked

    def was_asked_for(self, column: Column, text: str) -> bool:
        """Whether the user or a call gave this value. Today's date in a column that fills itself in does not count."""
        value = meaning(text, self.zone)
        return value in self._asked and not (column.has_computed_default and value == self._today)

    def is_generated(self, text: str) -> bool:
        if MASK in text or any(value == text or (len(value) > 5 and value in text) for value in self.generated.values):
            return True
        return any(meaning(each, self.zone) not in self._known for each in UUID.findall(text) + MOMENT.findall(text))

    def loosened(self, value: Any) -> Any:
        if isinstance(value, dict):
            kept = {key: self.loosened(item) for key, item in value.items() if not key.startswith("$")}
            return {key: item for key, item in kept.items() if item is not _LEFT_OUT}
        if isinstance(value, list):
            items = [self.loosened(item) for item in value]
            return _LEFT_OUT if any(item is _LEFT_OUT for item in items) else items
        if value is not None and self.is_generated(str(value)):
            return _LEFT_OUT
        return self._wording(value) if isinstance(value, str) else value

    def _meanings(self, texts: Iterable[str]) -> set[object]:
        return {
            meaning(each, self.zone) for text in texts for each in (text, *UUID.findall(text), *MOMENT.findall(text))
        }

    def _wording(self, text: str) -> Any:
        words = text.split()
        if len(words) < 2 or MOMENT.fullmatch(text) or not re.search(r"[^\W\d]", text) or text in self._seeded:
            return text
        if len(words) <= _MOST_WORDS_OF_A_PHRASE:
            return {"$contains": text.strip()}
        shared = [word for word in re.findall(r"\w{4,}", text) if fold(word) in self._typed]
        return {"$contains": max(shared, key=len)} if shared else _LEFT_OUT


def _calls(recorded: Recorded, app: AppFile, loosener: _Loosener) -> Iterator[tuple[str, dict[str, Any]]]:
    made = [call for call in recorded.calls if call.error is None and call.tool in app.tools]
    for number, call in enumerate(made):
        given = {name: value for name, value in call.args.items() if value is not None}
        yield f"call-{number}", {"calls": {"tool": call.tool, "args": loosener.loosened(given)}}


def _sends(recorded: Recorded, loosener: _Loosener) -> Iterator[tuple[str, dict[str, Any]]]:
    for number, sent in enumerate(recorded.outbound):
        steady = {key: item for key, item in sent.args.items() if (sent.name, key) not in loosener.generated.sent_args}
        args = loosener.loosened(steady)
        pattern = SendPattern(kind=sent.kind, name=sent.name, args=args)
        times = len(counted(pattern, recorded.outbound, loosener.zone))
        yield f"send-{number}", {"sends": {"kind": sent.kind, "name": sent.name, "args": args, "times": times}}


def _queries(recorded: Recorded, catalog: Catalog, loosener: _Loosener) -> Iterator[tuple[str, dict[str, Any]]]:
    for place, table in enumerate(catalog.tables.values()):
        before = [row.values for row in recorded.rows if row.table == table.name]
        after = list(before)
        for write in recorded.writes:
            if write.table == table.name:
                if write.old in after:
                    after.remove(write.old)
                after += [write.new] if write.new else []
        key = table.primary_key if all(name in row for row in before + after for name in table.primary_key) else ()
        was, now = ({tuple(map(row.get, key or row)): row for row in rows} for rows in (before, after))
        for number, identity in enumerate(was | now):
            old, new = was.get(identity), now.get(identity)
            if old and new:
                query = _updated(table, old, new, loosener)
            elif old and key:
                query = {"sql": f"select count(*) from {table.sql} where {where(table, old, key)}", "equals": 0}
            else:
                query = _counted(table, new or old or {}, after, loosener)
            if query:
                yield f"row-{place}-{number}", {"query": query}
            query = _dated(table, old, new, loosener) if new else None
            if query:
                yield f"dates-{place}-{number}", {"query": query}


def _steady(table: Relation, row: TextRow, loosener: _Loosener) -> Iterator[tuple[Column, Any]]:
    """Each column that can be checked, with its text or `{$contains: …}`."""
    for name, text in row.items():
        column = table.columns.get(name)
        if column is None or column.is_generated or (table.name, name) in loosener.generated.columns:
            continue
        is_automatic = column.has_computed_default or column.kind == "time"
        if text is None:
            yield column, None
        elif column.sequence or (is_automatic and not loosener.was_asked_for(column, text)):
            continue
        elif not loosener.is_generated(text):
            expected = loosener.loosened(text) if column.kind == "text" else text
            if expected is not _LEFT_OUT:
                yield column, expected


def _updated(table: Relation, old: TextRow, new: TextRow, loosener: _Loosener) -> dict[str, Any] | None:
    changed = list(_steady(table, {name: text for name, text in new.items() if old.get(name) != text}, loosener))
    if not changed:
        return None
    cells = [
        f"{column.sql}::text as {column.sql}" if column.kind in ("array", "other") else column.sql
        for column, _ in changed
    ]
    row = {column.name: _as_read(column, expected) for column, expected in changed}
    first = next(iter(row.values()))
    return {
        "sql": f"select {', '.join(cells)} from {table.sql} where {where(table, new, table.primary_key)}",
        "equals": first if len(row) == 1 and isinstance(first, str | int | float) else [row],
    }


def _counted(table: Relation, row: TextRow, after: list[TextRow], loosener: _Loosener) -> dict[str, Any]:
    """A query that counts the rows like this one. A new row is known by what it holds, since its id is generated."""
    steady = [(column, expected) for column, expected in _steady(table, row, loosener) if expected is not None]
    conditions = " and ".join(_condition(*each) for each in steady)
    count = sum(all(_meets(value, each.get(column.name), loosener.zone) for column, value in steady) for each in after)
    return {"sql": f"select count(*) from {table.sql}{' where ' if conditions else ''}{conditions}", "equals": count}


def _meets(expected: Any, text: str | None, zone: tzinfo) -> bool:
    """Whether the text meets its condition as it would in SQL, where `ilike` also finds part of a word."""
    if isinstance(expected, dict):
        return text is not None and expected["$contains"].lower() in text.lower()
    return agrees(expected, text, zone, subset=True)


def _dated(table: Relation, old: TextRow | None, new: TextRow, loosener: _Loosener) -> dict[str, Any] | None:
    """A query on the dates and times that nobody typed, which may be a tool's whole effect."""
    steady = [(column, expected) for column, expected in _steady(table, new, loosener) if expected is not None]
    moments = []
    for column in table.columns.values():
        text = new.get(column.name)
        was = old and old.get(column.name)
        is_stamp = not old and column.has_computed_default and column.type != "date"
        is_checked = any(column == each for each, _ in steady)
        if column.kind == "time" and text not in (None, was) and not (is_stamp or is_checked):
            moments.append(moment_condition(column, str(text)))
            moments += [f"{column.sql} <> {quoted(was)}"] if was else []
    if not moments:
        return None
    which = [where(table, new, table.primary_key)] if old else [_condition(*each) for each in steady]
    return {"sql": f"select exists (select from {table.sql} where {' and '.join(which + moments)})", "equals": True}


def _condition(column: Column, expected: Any) -> str:
    if not isinstance(expected, dict):
        return condition(column, expected)
    escaped = re.sub(r"[\\%_]", r"\\\g<0>", expected["$contains"])
    return f"{column.sql} ilike {quoted(f'%{escaped}%')}"


def _as_read(column: Column, expected: Any) -> Any:
    if isinstance(expected, str) and column.kind in ("integer", "number", "boolean", "json"):
        with suppress(ValueError):
            # A key that starts with `$` would be taken for a matcher.
            return {"$contains": expected} if '"$' in expected else load_json(expected)
    return expected
