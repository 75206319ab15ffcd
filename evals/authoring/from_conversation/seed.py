"""Writes the rows that a conversation found as SQL that puts them back."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from graphlib import CycleError, TopologicalSorter

from blueprint.runtime.live.row_reading import RowReader, TextRow
from blueprint.runtime.live.touched_rows import Found
from blueprint.runtime.schema.catalog import Catalog, Column, Relation
from blueprint.spec.sql_lexer import split_statements

_PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
# A browser or an editor would change these.
_UNSEEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff]")


def write_seed(rows: Sequence[Found], first_numbers: Mapping[str, int], catalog: Catalog, migrated: RowReader) -> str:
    """`migrated` reads a database that has had the migrations and nothing else."""
    statements = []
    triggers: dict[tuple[str, str], None] = {}
    for group in _parents_first(rows):
        writes = [(table, text) for table, row in group if (text := _write(table, row, migrated))]
        triggers |= dict.fromkeys((table.sql, name) for table, _ in writes for name in table.triggers)
        if len(writes) > 1:
            # References are checked when a statement ends, so rows that need each other share one.
            steps = ",\n".join(f"row_{number} as ({text})" for number, (_, text) in enumerate(writes[:-1], 1))
            statements.append(f"-- These rows refer to each other.\nwith {steps}\n{writes[-1][1]};")
        else:
            statements += [f"{text};" for _, text in writes]
    pause = [f"alter table {table} disable trigger {name};" for table, name in triggers]
    if pause:
        pause[:0] = ["-- The rows already show what these triggers did.", "set constraints all immediate;"]
    resume = [f"alter table {table} enable trigger {name};" for table, name in triggers]
    sections = [pause, statements, resume, _set_sequences(rows, first_numbers, catalog)]
    return "\n".join("\n".join(lines) + "\n" for lines in sections if lines)


def without_repeats(seed: str, earlier: str) -> str:
    """`seed` less the rows that `earlier` inserts in the very same words. Its lines keep their numbers."""
    inserted = {each.text for each in split_statements(earlier) if each.words[:1] in (("insert",), ("with",))}
    for statement in split_statements(seed):
        if statement.text in inserted:
            seed = seed.replace(f"{statement.text};", "\n" * statement.text.count("\n"), 1)
    return seed


def joined(earlier: str | None, seed: str, heading: str) -> str | None:
    added = without_repeats(seed, earlier or "").strip()
    if not earlier or not added:
        return earlier or added or None
    is_closed = len(list(split_statements(f"{earlier}\nselect"))) > len(list(split_statements(earlier)))
    ending = "" if is_closed else "\n;"
    return f"{earlier.rstrip()}{ending}\n\n-- {' '.join(heading.split())}\n{added}\n"


def literal(column: Column, value: str | None) -> str:
    if value is None:
        return "null"
    if column.kind == "boolean" or (column.kind in ("integer", "number") and _PLAIN_NUMBER.fullmatch(value)):
        return value
    return quoted(value)


def quoted(text: str) -> str:
    text = text.replace("'", "''")
    if not _UNSEEN.search(text):
        return f"'{text}'"
    return "E'" + _UNSEEN.sub(lambda mark: f"\\u{ord(mark[0]):04x}", text.replace("\\", "\\\\")) + "'"


def where(table: Relation, row: TextRow, names: Sequence[str]) -> str:
    return " and ".join(condition(table.columns[name], row[name]) for name in names)


def condition(column: Column, value: str | None) -> str:
    if value is None:
        return f"{column.sql} is null"
    cast = {"json": "::jsonb", "array": "::text", "other": "::text"}.get(column.kind, "")
    return f"{column.sql}{cast} = {literal(column, value)}"


def moment_condition(column: Column, text: str) -> str:
    """For a date or time that a tool worked out, such as a due date."""
    with suppress(ValueError):
        if column.type.startswith("timestamp"):
            moment = datetime.fromisoformat(text)
            # Seconds mean that a clock was read at some point in the conversation. The case's is pinned to its start.
            if moment.second or moment.microsecond:
                return f"{column.sql} - {quoted(text)} between '-1 hour' and '1 hour'"
    return condition(column, text)


def _write(table: Relation, row: TextRow, migrated: RowReader) -> str | None:
    columns = [column for name, column in table.columns.items() if name in row and not column.is_generated]
    for key in table.keys:
        values = [value for name in key.columns if (value := row.get(name)) is not None]
        if key.condition or len(values) < len(key.columns):
            continue
        for there in migrated.with_key_among(table, key, [[value] for value in values]):
            if not any(key.folds) and [there[name] for name in key.columns] != values:
                continue
            changes = [
                f"{column.sql} = {literal(column, row[column.name])}"
                for column in columns
                if there[column.name] != row[column.name] and not column.is_always_identity
            ]
            update = f"update {table.sql} set {', '.join(changes)} where {where(table, there, key.columns)}"
            return update if changes else None
    names = ", ".join(column.sql for column in columns)
    overriding = " overriding system value" if any(column.is_always_identity for column in columns) else ""
    cells = ", ".join(literal(column, row[column.name]) for column in columns)
    return f"insert into {table.sql} ({names}){overriding} values ({cells})"


def _parents_first(rows: Sequence[Found]) -> Iterator[list[Found]]:
    """Each group is one row, or the rows of one cycle."""
    targets = {(each.table, each.to_columns) for table, _ in rows for each in table.references}
    places = {
        (name, columns, *map(row.get, columns)): place
        for place, (table, row) in enumerate(rows)
        for name, columns in targets
        if name == table.name
    }
    parents = {
        place: {
            places.get((each.table, each.to_columns, *map(row.get, each.columns)), place)
            for each in table.references
            if None not in map(row.get, each.columns)
        }
        - {place}
        for place, (table, row) in enumerate(rows)
    }
    groups = {place: [place] for place in parents}
    while True:
        try:
            sorter = TopologicalSorter(parents)
            sorter.prepare()
            break
        except CycleError as error:
            head, *rest = error.args[1][:-1]
            for place in rest:
                groups[head] += groups.pop(place)
                parents[head] |= parents.pop(place)
            parents = {
                place: {head if parent in rest else parent for parent in its} - {place}
                for place, its in parents.items()
            }
    while ready := sorter.get_ready():
        for head in sorted(ready, key=lambda place: (rows[place][0].name, place)):
            yield [rows[place] for place in groups[head]]
        sorter.done(*ready)


def _set_sequences(rows: Sequence[Found], first_numbers: Mapping[str, int], catalog: Catalog) -> list[str]:
    highest: dict[str, int] = {}
    for table, row in rows:
        for column in table.columns.values():
            value = row.get(column.name) or ""
            if column.sequence and column.kind == "integer" and value.isdecimal():
                highest[column.sequence] = max(int(value), highest.get(column.sequence, 0))
    lines = []
    for name, step in catalog.sequences.items():
        if name in first_numbers:
            lines.append(f"select setval({quoted(name)}, {first_numbers[name]}, false);")
        elif name in highest and step > 0:
            last = highest[name]
            lines.append(f"select setval({quoted(name)}, {last}) from {name} where last_value <= {last};")
    return ["-- Where the numbers of new rows start.", *lines] if lines else []
