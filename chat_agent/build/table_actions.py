"""Actions on tables and columns. Each is a step of the draft's one new migration.

Giving a step again replaces it, so the model can correct itself and the migration never holds its false starts.
"""

from dataclasses import replace

from pydantic import Field

from blueprint.runtime.errors import Rejection
from chat_agent.build import columns
from chat_agent.build.action import Action, Scalar, require_known
from chat_agent.build.columns import Column, ColumnType, Identifier
from chat_agent.build.draft import Draft
from chat_agent.build.tables import ColumnShape, Tables, TableShape, quoted


class TableAction(Action):
    table: Identifier

    @property
    def about(self) -> tuple[str, ...]:
        column = getattr(self, "column", None)
        return (self.table,) if column is None else (self.table, getattr(column, "name", column))

    @property
    def summary(self) -> str:
        return " ".join([self.label().partition("_")[0], *self.about])

    @property
    def loss(self) -> str | None:
        return None

    def alter(self, tables: Tables) -> list[str]:
        raise NotImplementedError

    def apply(self, draft: Draft) -> Draft:
        steps = _steps(draft)
        if (index := self._earlier(steps, type(self))) is None:
            return draft.with_steps([*steps, self])
        steps[index] = self.correcting(steps[index])
        return draft.with_steps(steps)

    def correcting(self, earlier: "TableAction") -> "TableAction":
        return self

    def _earlier(self, steps: list["TableAction"], kind: type["TableAction"]) -> int | None:
        """The step of that kind about the same thing, unless the name has come to mean another since."""
        for index, step in reversed(list(enumerate(steps))):
            if type(step) is kind and step.about == self.about:
                return index
            is_gone = isinstance(step, RenameTable | DropTable | RenameColumn | DropColumn)
            if is_gone and step.about == self.about[: len(step.about)]:
                return None
        return None

    def _shape(self, tables: Tables) -> TableShape:
        require_known("table", self.table, tables)
        return tables[self.table]

    def _altering(self, tables: Tables, after: dict[str, ColumnShape], *clauses: str) -> list[str]:
        table = tables[self.table] = replace(self._shape(tables), columns=after)
        return [f"alter table {table.sql} {clause}" for clause in clauses]


class ColumnAction(TableAction):
    column: Identifier

    def _columns(self, tables: Tables) -> dict[str, ColumnShape]:
        require_known(f"column of `{self.table}` named", self.column, self._shape(tables).columns)
        return tables[self.table].columns


class CreateTable(TableAction):
    """Make a table. It gets an `id` that counts up by itself, unless you give it a column of that name."""

    columns: list[Column] = Field(min_length=1, max_length=100)
    unique_together: list[str] | None = None
    """Columns whose values may not all repeat at once."""

    def alter(self, tables: Tables) -> list[str]:
        columns.check_new_name(self.table)
        _require_free("table", self.table, tables, "Change it with add_column or change_column.")
        key = next((each for each in self.columns if each.name == "id"), Column(name="id", type="integer"))
        shapes = {"id": key.shape(self.table, tables, is_key=True)}
        together = (f"unique ({', '.join(map(quoted, self.unique_together))})",) if self.unique_together else ()
        tables[self.table] = TableShape(quoted(self.table), shapes, ("id",), together)
        for column in (each for each in self.columns if each is not key):
            _require_free("column", column.name, shapes, "List each column once.")
            shapes[column.name] = column.shape(self.table, tables)
        for name in self.unique_together or ():
            require_known("column", name, shapes)
        lines = [*(columns.definition(name, shape) for name, shape in shapes.items()), *together]
        return [f"create table {quoted(self.table)} (\n    " + ",\n    ".join(lines) + "\n)"]


class AddColumn(TableAction):
    """Add a column to a table. A required one needs a default, for the rows that are already there."""

    column: Column

    def apply(self, draft: Draft) -> Draft:
        is_new_table = any(isinstance(step, CreateTable) and step.table == self.table for step in draft.steps)
        changed = super().apply(draft)
        if self.column.required and self.column.default is None and not is_new_table:
            advice = "Give the column a `default`, or do not make it required."
            raise Rejection("missing_kwarg", f"`{self.table}` may have rows already, which need a value. {advice}")
        return changed

    def alter(self, tables: Tables) -> list[str]:
        name, before = self.column.name, self._shape(tables).columns
        _require_free("column", name, before, "Change it with change_column.")
        shape = self.column.shape(self.table, tables)
        return self._altering(tables, before | {name: shape}, f"add column {columns.definition(name, shape)}")


class ChangeColumn(ColumnAction):
    """Change a column. What you leave out stays as it is."""

    type: ColumnType | None = None
    required: bool | None = None
    default: Scalar | None = None
    """An empty text removes the default."""
    choices: list[str] | None = None
    """Every allowed value, the old ones too. An empty list allows any."""

    @property
    def loss(self) -> str | None:
        return self.type and f"Publishing converts the values in `{self.table}.{self.column}` to {self.type}."

    def correcting(self, earlier: TableAction) -> TableAction:
        return earlier.model_copy(update=self.given())

    def alter(self, tables: Tables) -> list[str]:
        before, name = self._columns(tables), quoted(self.column)
        if not self.given(without=("table", "column")):
            raise Rejection("missing_kwarg", "Give at least one of `type`, `required`, `default` and `choices`.")
        shape, first, clauses = before[self.column], [], []
        if self.choices is not None and shape.choices_check:
            clauses.append(f"drop constraint {shape.choices_check}")
        if self.type:
            shape = replace(shape, type=columns.sql_type(self.type), enum_values=())
            clauses.append(f"alter column {name} type {shape.type} using {name}::{shape.type}")
        if self.choices is not None and shape.enum_values:
            first = self._growing(shape, self.choices)
        elif self.choices is not None:
            constraint = columns.choices_constraint(self.table, self.column) if self.choices else None
            shape = replace(shape, choices_check=constraint)
            clauses += [f"add constraint {constraint} {columns.choices_sql(self.column, self.choices)}"] * bool(
                constraint
            )
        if self.default is not None:
            setting = f"set default {columns.default_sql(self.default, shape.type)}"
            clauses.append(f"alter column {name} {'drop default' if self.default == '' else setting}")
        if self.required is not None:
            clauses.append(f"alter column {name} {'set' if self.required else 'drop'} not null")
        return first + self._altering(tables, before | {self.column: shape}, *clauses)

    def _growing(self, shape: ColumnShape, choices: list[str]) -> list[str]:
        if lost := [value for value in shape.enum_values if value not in choices]:
            raise Rejection("variant", f"`{self.column}` is an enum, which cannot lose a value. Keep `{lost[0]}`.")
        new = [value for value in dict.fromkeys(choices) if value not in shape.enum_values]
        return [f"alter type {shape.type} add value if not exists {columns.literal(value)}" for value in new]


class RenameColumn(ColumnAction):
    """Rename a column. Code that uses the old name is yours to change."""

    new_name: Identifier

    def alter(self, tables: Tables) -> list[str]:
        before = self._columns(tables)
        columns.check_new_name(self.new_name)
        _require_free("column", self.new_name, before)
        names = {name: self.new_name if name == self.column else name for name in before}
        table = tables[self.table]
        tables[self.table] = replace(table, primary_key=tuple(names[name] for name in table.primary_key))
        after = {names[name]: shape for name, shape in before.items()}
        return self._altering(tables, after, f"rename column {quoted(self.column)} to {quoted(self.new_name)}")


class DropColumn(ColumnAction):
    """Delete a column, with the values in it."""

    @property
    def loss(self) -> str:
        return f"Publishing deletes the column `{self.table}.{self.column}`, with every value in it."

    def apply(self, draft: Draft) -> Draft:
        return _undoing(self, AddColumn, draft) or super().apply(draft)

    def alter(self, tables: Tables) -> list[str]:
        after = {name: shape for name, shape in self._columns(tables).items() if name != self.column}
        return self._altering(tables, after, f"drop column {quoted(self.column)}")


class RenameTable(TableAction):
    """Rename a table. Code that uses the old name is yours to change."""

    new_name: Identifier

    def alter(self, tables: Tables) -> list[str]:
        before, (schema, dot, _) = self._shape(tables), self.table.rpartition(".")
        columns.check_new_name(self.new_name)
        _require_free("table", schema + dot + self.new_name, tables)
        place = f"{quoted(schema)}." if schema else ""
        tables[schema + dot + self.new_name] = replace(tables.pop(self.table), sql=place + quoted(self.new_name))
        return [f"alter table {before.sql} rename to {quoted(self.new_name)}"]


class DropTable(TableAction):
    """Delete a table, with its rows."""

    @property
    def loss(self) -> str:
        return f"Publishing deletes the table `{self.table}`, with every row in it."

    def apply(self, draft: Draft) -> Draft:
        return _undoing(self, CreateTable, draft) or super().apply(draft)

    def alter(self, tables: Tables) -> list[str]:
        self._shape(tables)
        return [f"drop table {tables.pop(self.table).sql}"]


def _steps(draft: Draft) -> list[TableAction]:
    return [step for step in draft.steps if isinstance(step, TableAction)]


def _undoing(drop: TableAction, maker: type[TableAction], draft: Draft) -> Draft | None:
    """What this draft made is simply not made."""
    steps = _steps(draft)
    if (index := drop._earlier(steps, maker)) is None:
        return None
    kept = [step for step in steps[index:] if step.about[: len(drop.about)] != drop.about]
    return draft.with_steps([*steps[:index], *kept])


def _require_free(
    noun: str, name: str, taken: dict[str, TableShape] | dict[str, ColumnShape], advice: str = ""
) -> None:
    if name in taken:
        raise Rejection("variant", f"There is already a {noun} `{name}`. {advice}".strip())


TABLE_ACTIONS = (CreateTable, AddColumn, ChangeColumn, RenameColumn, DropColumn, RenameTable, DropTable)
