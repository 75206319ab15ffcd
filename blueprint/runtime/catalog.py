"""The shape of an app's tables: columns, keys and references, as Postgres has them."""

import re
from dataclasses import dataclass

from psycopg import sql

from blueprint.runtime.connection import AppConnection

_TABLES = """
select c.oid, n.nspname, c.relname from pg_class c join pg_namespace n on n.oid = c.relnamespace
where c.relkind in ('r', 'p') and not c.relispartition and c.relpersistence <> 't' and n.nspname <> '_greenroom'
    and pg_has_role(session_user, c.relowner, 'member')
order by n.nspname <> 'public', 2, 3
"""
_COLUMNS = """
select a.attrelid, a.attname, format_type(a.atttypid, a.atttypmod), a.attnotnull,
    pg_get_expr(d.adbin, d.adrelid), a.attgenerated <> '',
    (select s.seqrelid from pg_sequence s join pg_depend p on
        (p.classid, p.objid, p.refobjid) = ('pg_attrdef'::regclass, d.oid, s.seqrelid)
        or (p.classid, p.objid, p.refobjid, p.refobjsubid, p.deptype)
            = ('pg_class'::regclass, s.seqrelid, a.attrelid, a.attnum, 'i')
     where t.typcategory = 'N' limit 1),
    array(select enumlabel::text from pg_enum where enumtypid = a.atttypid order by enumsortorder)
from pg_attribute a join pg_type t on t.oid = a.atttypid
left join pg_attrdef d on (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
where a.attrelid = any(%s::oid[]) and a.attnum > 0 and not a.attisdropped order by a.attnum
"""
_NAMES = """array(
    select attname::text from unnest({}) with ordinality k (number, position)
    join pg_attribute on (attrelid, attnum) = ({}, k.number) order by position
)"""
_CONSTRAINTS = f"""
select conrelid, conname, contype::text, {_NAMES.format("conkey", "conrelid")},
    confrelid, {_NAMES.format("confkey", "confrelid")}, condeferrable
from pg_constraint where conrelid = any(%(tables)s::oid[]) and conparentid = 0
union all
select indrelid, relname, 'u', {_NAMES.format("indkey::int2[]", "indrelid")}, 0, '{{}}', false
from pg_index join pg_class on oid = indexrelid
where indrelid = any(%(tables)s::oid[]) and indisunique and indpred is null and indexprs is null
    and not exists (select from pg_constraint where conindid = indexrelid and conrelid = indrelid)
order by 2
"""
_KINDS = {"p": "key", "u": "unique", "f": "reference"}


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    is_not_null: bool
    default: str | None
    is_computed: bool
    sequence: int | None
    """The oid of the sequence that numbers it."""
    choices: list[str]

    @property
    def is_required(self) -> bool:
        return self.is_not_null and self.default is None and self.sequence is None

    @property
    def plain_default(self) -> str:
        """Without the quotes and the cast that Postgres adds to a constant."""
        constant = re.fullmatch(r"'((?:[^']|'')+)'::[\w .\"]+", self.default or "")
        return constant.group(1).replace("''", "'") if constant else self.default or ""


@dataclass(frozen=True)
class Constraint:
    name: str
    kind: str
    """`key`, `unique`, `reference` or `other`."""
    columns: list[str]
    parent: str | None
    parent_columns: list[str]
    is_deferrable: bool


@dataclass(frozen=True)
class TableShape:
    schema: str
    relation: str
    columns: dict[str, Column]
    constraints: list[Constraint]

    @property
    def name(self) -> str:
        """As builders write it."""
        return self.relation if self.schema == "public" else f"{self.schema}.{self.relation}"

    @property
    def identifier(self) -> sql.Identifier:
        return sql.Identifier(self.schema, self.relation)

    @property
    def key(self) -> list[str]:
        return next((each.columns for each in self.constraints if each.kind == "key"), [])

    @property
    def references(self) -> list[Constraint]:
        return [each for each in self.constraints if each.parent]


def read_shapes(connection: AppConnection) -> dict[str, TableShape]:
    with connection.guarded():
        tables = {oid: TableShape(schema, name, {}, []) for oid, schema, name in connection.raw.execute(_TABLES)}
        for oid, *column in connection.raw.execute(_COLUMNS, [list(tables)]):
            tables[oid].columns[column[0]] = Column(*column)
        constraints = connection.raw.execute(_CONSTRAINTS, {"tables": list(tables)})
        for oid, name, kind, columns, parent_oid, parent_columns, is_deferrable in constraints:
            parent = tables[parent_oid].name if parent_oid in tables else None
            constraint = Constraint(name, _KINDS.get(kind, "other"), columns, parent, parent_columns, is_deferrable)
            tables[oid].constraints.append(constraint)
    return {table.name: table for table in tables.values()}
