"""Which tables some code can get at: those it names, and those behind the views and functions that it names."""

from collections import defaultdict
from collections.abc import Iterable

from blueprint.runtime.postgres.connection import AppConnection
from blueprint.runtime.sql_names import mentions
from blueprint.spec.models import Hook

_DEFINITIONS = """
select relname, pg_get_viewdef(oid), false from pg_class where relkind in ('v', 'm') and oid >= 16384
union all
select proname, coalesce(pg_get_function_sqlbody(p.oid), prosrc), false
from pg_proc p join pg_language l on l.oid = prolang
where p.oid >= 16384 and lanname in ('sql', 'plpgsql') and not pronamespace::regnamespace::text ^@ '_greenroom'
union all
select relname, tgfoid::regproc::text, true from pg_trigger join pg_class c on c.oid = tgrelid where not tgisinternal
union all
select relname, pg_get_expr(adbin, adrelid), true from pg_attrdef join pg_class c on c.oid = adrelid
where pg_get_expr(adbin, adrelid) ~ '\\m(random|uid)'
"""
_POLICIES = "select tablename, concat_ws(' ', qual, with_check) from pg_policies"


class Reach:
    def __init__(self, connection: AppConnection, hooks: Iterable[Hook]) -> None:
        with connection.guarded():
            self._definitions = connection.raw.execute(_DEFINITIONS).fetchall()
            self._policies = connection.raw.execute(_POLICIES).fetchall()
        self._definitions += [(hook.table.rpartition(".")[2], hook.python, True) for hook in hooks]

    def policies_on(self, code: str) -> str:
        """The conditions of the policies on the tables that it names."""
        return "\n".join(condition for table, condition in self._policies if mentions(code, table))

    def code_behind(self, code: str, *, writes: bool) -> str:
        """The code and all that it can set off. Hooks and triggers count only if it `writes`."""
        waiting = defaultdict(list)
        for name, body, runs_on_write in self._definitions:
            if writes or not runs_on_write:
                waiting[name].append(body)
        found = [code]
        for text in found:
            for name in [name for name in waiting if mentions(text, name)]:
                found += waiting.pop(name)
        return "\n".join(found)
