"""The action that changes a column's type or rules, which its live values have to follow."""

from collections.abc import Iterator
from dataclasses import replace

from blueprint.runtime.errors import Rejection
from chat_agent.build.actions import columns
from chat_agent.build.actions.action import Scalar
from chat_agent.build.actions.columns import ColumnType
from chat_agent.build.actions.table_actions import ColumnAction, TableAction
from chat_agent.build.tables import ColumnShape, Tables, TableShape, one_of, quoted


class ChangeColumn(ColumnAction):
    """Change a column. What you leave out stays as it is."""

    type: ColumnType | None = None
    required: bool | None = None
    default: Scalar | None = None
    """An empty text removes the default."""
    choices: list[str] | None = None
    """Every allowed value, the old ones too. An empty list allows any."""

    def _risks_to_rows(self, table: TableShape) -> Iterator[str]:
        shape, place = table.columns[self.column], f"`{self.table}.{self.column}`"
        if self.type:
            yield f"Publishing converts the values in {place} to {self.type}."
        if self.required and not {"not null", "primary key"} & set(shape.rules):
            if self.default in (None, ""):
                yield f"Publishing fails if a live row has no value in {place}."
            else:
                yield f"Publishing puts {self.default} in {place} wherever a live row has no value."
        if self.choices and not (shape.choices and set(shape.choices) <= set(self.choices)):
            yield f"Publishing fails if a live row has a value in {place} that is not {one_of(self.choices)}."

    def correcting(self, earlier: TableAction) -> TableAction:
        return earlier.model_copy(update=self.given())

    def alter(self, tables: Tables) -> list[str]:
        before, name = self._columns(tables), quoted(self.column)
        if not self.given(without=("table", "column")):
            raise Rejection("missing_kwarg", "Give at least one of `type`, `required`, `default` and `choices`.")
        shape, table = before[self.column], tables[self.table].sql
        altering = f"alter table {table} alter column {name}"
        statements = []
        if self.choices is not None and shape.choices_check:
            statements.append(f"alter table {table} drop constraint {shape.choices_check}")
        if self.default == "" or (self.type and self.default is not None):
            # Postgres would refuse to convert the old default.
            statements.append(f"{altering} drop default")
        if self.type:
            shape = shape.with_choices(()) if shape.is_enum else shape
            shape = replace(shape, type=columns.sql_type(self.type))
            statements.append(f"{altering} type {shape.type} using {name}::{shape.type}")
        if self.choices is not None and shape.is_enum:
            statements += self._growing(shape, self.choices)
            shape = shape.with_choices(self.choices)
        elif self.choices is not None:
            check = columns.choices_constraint(self.table, self.column) if self.choices else None
            shape = shape.with_choices(self.choices, check)
            if check:
                listing = columns.choices_sql(self.column, self.choices)
                statements.append(f"alter table {table} add constraint {check} {listing}")
        if self.default == "":
            shape = replace(shape.with_rule("default ", None), default=None)
        elif self.default is not None:
            value = columns.default_sql(self.default, shape.type)
            shape = replace(shape.with_rule("default ", f"default {value}"), default=str(self.default))
            statements.append(f"{altering} set default {value}")
            if self.required:
                statements.append(f"update {table} set {name} = default where {name} is null")
        if self.required is not None:
            shape = shape.with_rule("not null", "not null" if self.required else None)
            statements.append(f"{altering} {'set' if self.required else 'drop'} not null")
        if (self.choices or self.default) and shape.choices and shape.default not in (None, *shape.choices):
            advice = "Give a `default` that is, or an empty one."
            raise Rejection("variant", f"The default `{shape.default}` is not {one_of(shape.choices)}. {advice}")
        return statements + self._altering(tables, before | {self.column: shape})

    def _growing(self, shape: ColumnShape, choices: list[str]) -> list[str]:
        if lost := [value for value in shape.choices if value not in choices]:
            raise Rejection("variant", f"`{self.column}` is an enum, which cannot lose a value. Keep `{lost[0]}`.")
        new = [value for value in dict.fromkeys(choices) if value not in shape.choices]
        return [f"alter type {shape.type} add value if not exists {columns.literal(value)}" for value in new]
