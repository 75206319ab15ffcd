"""The code that an app's database holds, and what some SQL can set off through it, as far as the text shows."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from blueprint.runtime.postgres.connection import AppConnection
from blueprint.runtime.sql_names import mentions
from blueprint.spec.models import Hook

_DEFINITIONS = """
select case relkind when 'v' then 'view' else 'materialized view' end, relname, pg_get_viewdef(oid), coalesce((
    select option_value::boolean from pg_options_to_table(reloptions) where option_name = 'security_invoker'
), false)
from pg_catalog.pg_class where relkind in ('v', 'm') and oid >= 16384
union all
select 'function', proname, coalesce(pg_get_function_sqlbody(p.oid), prosrc), not prosecdef
from pg_catalog.pg_proc p join pg_catalog.pg_language l on l.oid = prolang
where p.oid >= 16384 and lanname in ('sql', 'plpgsql') and not pronamespace::regnamespace::text ^@ '_greenroom'
union all
select 'trigger', relname, tgfoid::regproc::text || '()', true
from pg_catalog.pg_trigger join pg_catalog.pg_class c on c.oid = tgrelid where not tgisinternal
union all
select 'default', relname, pg_get_expr(adbin, adrelid), true
from pg_catalog.pg_attrdef join pg_catalog.pg_class c on c.oid = adrelid
where pg_get_expr(adbin, adrelid) ~ '\\m(random|uid)'
"""


class Definition(NamedTuple):
    """A piece of code. A trigger, a default or a hook goes by the name of its table."""

    kind: Literal["view", "materialized view", "function", "trigger", "default", "hook"]
    name: str
    code: str
    runs_as_caller: bool


def read_definitions(connection: AppConnection) -> list[Definition]:
    return [Definition(*row) for row in connection.fetch(_DEFINITIONS)]


class Reach:
    """Follows the names in some code to the definitions behind them."""

    def __init__(self, connection: AppConnection, hooks: Iterable[Hook] = ()) -> None:
        self._definitions = read_definitions(connection)
        self._definitions += [Definition("hook", hook.table.rpartition(".")[2], hook.python, False) for hook in hooks]

    def code_behind(self, code: str, *, writes: bool) -> str:
        """The code and all that it can set off. Hooks, triggers and defaults count only if it `writes`."""
        waiting = defaultdict(list)
        for definition in self._definitions:
            if writes or definition.kind not in ("trigger", "default", "hook"):
                waiting[definition.name].append(definition.code)
        found = [code]
        for text in found:
            for name in [name for name in waiting if mentions(text, name)]:
                found += waiting.pop(name)
        return "\n".join(found)
