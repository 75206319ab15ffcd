"""Expected calls whose code uses chance. Two tries of those may well agree, so they get many."""

import re
import time
from collections.abc import Callable
from itertools import zip_longest
from typing import Any
from weakref import WeakKeyDictionary

from psycopg import sql

from blueprint.runtime.app import RunningApp
from blueprint.runtime.changes.net_effect import Change
from blueprint.runtime.reach import Reach
from blueprint.runtime.sql_names import mentions
from blueprint.runtime.values import dump_json
from evals.checks.rehearsing.named_ids import CallList

# A fair choice between two rows then goes unnoticed once in a million checks.
_TRIES = 20
_MOST_SECONDS = 30
_CHANCE = re.compile(
    r"\b(?:random\w*|tablesample|array_shuffle|array_sample)\b|\border\s+by\s+[\w.(]*(?:uuid|random|clock_timestamp)",
    re.IGNORECASE,
)
_TIME_OF_DAY = re.compile(r"\d\d:\d\d")
_HOLDS_ALL = """select 1 from {table} t, jsonb_each(to_jsonb(t.*)) cell
where cell.value in (select jsonb_array_elements({values}::jsonb))
group by cell.key having count(distinct cell.value) = {count}"""
_reach_of: WeakKeyDictionary[RunningApp, Reach] = WeakKeyDictionary()


def repeats(app: RunningApp, calls: CallList, attempt: Callable[[], list[Change]]) -> list[list[Change]]:
    """What more tries changed. There are none unless the code behind the calls uses chance."""
    effects: list[list[Change]] = []
    if calls and _CHANCE.search(_code_behind(app, calls)):
        deadline = time.monotonic() + _MOST_SECONDS
        while len(effects) < _TRIES and time.monotonic() < deadline:
            effects.append(attempt())
    return effects


def picked_value(app: RunningApp, calls: CallList, tries: list[list[Change]]) -> str | None:
    """Why there is no one result, if a value that varies is not freshly made like a token, but one of those there."""
    for changes in zip(*tries, strict=True):
        first = changes[0]
        for column in first.new or ():
            values = {dump_json((change.new or {}).get(column)) for change in changes}
            if len(values) == 1:
                continue
            before = dump_json((first.old or {}).get(column))
            if before in values and not _TIME_OF_DAY.search(before):
                return f"the expected calls set {first.table}.{column} in some tries and not in others, at random"
            source = _table_holding(app, calls, values)
            if source:
                return f"the expected calls take {first.table}.{column} from a row of {source} picked at random"
    return None


def with_all_that_varies(first: list[Change], second: list[Change], tries: list[list[Change]]) -> list[Change]:
    """`second`, but where it happens to agree with `first`, it has the value of a try that does not."""
    return [
        other.model_copy(update={"new": _most_unlike(one.new, [other.new, *(change.new for change in rest)])})
        for one, other, *rest in zip(first, second, *tries, strict=True)
    ]


def _most_unlike(value: Any, others: list[Any]) -> Any:
    if all(isinstance(each, dict) and each.keys() == value.keys() for each in [value, *others]):
        return {key: _most_unlike(item, [other[key] for other in others]) for key, item in value.items()}

    def words_that_differ(other: Any) -> int:
        pairs = zip_longest(re.findall(r"\w+", str(value)), re.findall(r"\w+", str(other)))
        return sum(ours != theirs for ours, theirs in pairs)

    return max(others, key=words_that_differ)


def _code_behind(app: RunningApp, calls: CallList) -> str:
    if app not in _reach_of:
        with app.reading() as connection:
            _reach_of[app] = Reach(connection, app.spec.hooks.values())
    tools = [app.spec.tools[name] for name, _ in calls if name in app.spec.tools]
    return _reach_of[app].code_behind("\n".join(tool.python or tool.sql or "" for tool in tools), writes=True)


def _table_holding(app: RunningApp, calls: CallList, values: set[str]) -> str | None:
    """A table that the calls can reach, and that has all of these JSON values in one column."""
    code = _code_behind(app, calls)
    with app.reading() as connection, connection.guarded():
        for table in app.tables:
            if not table.is_partition and mentions(code, table.name.rpartition(".")[2]):
                listed = f"[{','.join(values)}]"
                query = sql.SQL(_HOLDS_ALL).format(table=table.identifier, values=listed, count=len(values))
                if connection.raw.execute(query).fetchone():
                    return table.name
    return None
