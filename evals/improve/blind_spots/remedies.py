"""Checks that might notice a sabotage, and adding to their cases those that were tried and did."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC
from typing import Any

from blueprint.runtime.app import Caller, RunningApp
from blueprint.runtime.changes.net_effect import Change
from blueprint.runtime.errors import CodeError
from blueprint.runtime.live.possible_keys import MOMENT, UUID
from chat_agent.agent.transcript import Outbound
from chat_agent.build.actions.columns import literal
from chat_agent.build.tables import quoted
from evals.checks.base import Check
from evals.checks.comparing.outbound_calls import SendPattern, counted
from evals.checks.registry import parse_check
from evals.improve.blind_spots.results import Sabotage
from evals.spec.models import SetSpec
from evals.spec.set_file import SetFile

_MOST_CHANGES = 5
_MOST_COLUMNS = 3
_MOST_WORDS_OF_A_PHRASE = 3


def for_outbound(sent: Outbound, all_sent: list[Outbound]) -> list[Check]:
    """Checks that a call is sent: by its recipient where it has one, and with a count, so that none can go missing."""
    options = []
    for args in ({key: sent.args[key] for key in ("to", "email") if key in sent.args}, {}):
        times = len(counted(SendPattern(kind=sent.kind, name=sent.name, args=args), all_sent, UTC))
        options.append(parse_check({"sends": {"kind": sent.kind, "name": sent.name, "args": args, "times": times}}))
    return options


def for_value(as_said: str, will_recur: bool) -> list[Check]:
    """`grounded` first: it holds however a later reply is worded, and whatever a later run looks up."""
    return [parse_check({"grounded": True}), *[parse_check({"contains": as_said})] * will_recur]


def for_writes(
    changes: list[Change], recorded: list[Change], app: RunningApp, caller: Caller, *, is_pinned: bool
) -> list[Check]:
    """Queries, each expecting what it finds now. They use no value that another run would make differently."""
    queries = (sql for change in changes[:_MOST_CHANGES] for sql in _queries(change, recorded, is_pinned))
    checks = []
    for sql in dict.fromkeys(queries):
        with suppress(CodeError):
            rows = app.secrets.mask(app.read(sql, caller))
            if len(rows) == 1:
                equals = next(iter(rows[0].values())) if len(rows[0]) == 1 else rows
                checks.append(parse_check({"query": {"sql": sql, "equals": equals}}))
    return checks


def _queries(change: Change, recorded: list[Change], is_pinned: bool) -> Iterator[str]:
    table = ".".join(map(quoted, change.table.split(".", 1)))
    earlier = [row for other in recorded if other.table == change.table for row in (other.old, other.new) if row]

    def steady(row: dict[str, Any] | None) -> dict[str, Any]:
        cells = (row or {}).items()
        return {
            name: value
            for name, value in cells
            if value is None or (_is_plain(value, is_pinned) and any(each.get(name) == value for each in earlier))
        }

    old, new = steady(change.old), steady(change.new)
    key = {name: (old or new)[name] for name in change.key if name in (old or new)}
    if change.op == "update" and change.old and change.new:
        changed = [name for name in change.new if change.new[name] != change.old.get(name)]
        shown = [name for name in changed if name in new][:_MOST_COLUMNS]
        if shown:
            if key and len(key) == len(change.key) and key.keys().isdisjoint(changed):
                yield f"select {', '.join(map(quoted, shown))} from {table}{_where(key)}"
            yield _count(table, {name: new[name] for name in shown})
        yield from (_count(table, {name: old[name]}) for name in changed if name in old)
    elif change.op in ("insert", "delete"):
        cells = {name: value for name, value in (new or old).items() if name not in change.key and value is not None}
        yield _count(table, key if change.op == "delete" and key else dict(list(cells.items())[:_MOST_COLUMNS]))
        yield _count(table, {})


def _is_plain(value: Any, is_pinned: bool) -> bool:
    """Not an id or an unpinned moment, which each run makes afresh, nor a sentence, which the agent may reword."""
    if not isinstance(value, str):
        return not isinstance(value, dict | list)
    is_made = UUID.search(value) or (MOMENT.search(value) and not is_pinned) or "[secret]" in value
    return not is_made and len(value.split()) <= _MOST_WORDS_OF_A_PHRASE


def _count(table: str, cells: dict[str, Any]) -> str:
    return f"select count(*) from {table}{_where(cells)}"


def _where(cells: dict[str, Any]) -> str:
    terms = [f"{quoted(name)} {'is null' if value is None else f'= {literal(value)}'}" for name, value in cells.items()]
    return f" where {' and '.join(terms)}" if terms else ""


def has_its_check(spec: SetSpec, sabotage: Sabotage) -> bool:
    checks = [check.as_data() for case in spec.cases if case.title == sabotage.case for check in case.expect]
    return sabotage.check is not None and parse_check(sabotage.check).as_data() in checks


def with_checks(file: str, text: str, sabotages: Iterable[Sabotage]) -> str:
    """The set's text, otherwise as it was. Raises InvalidFiles."""
    source = SetFile(file, text)
    spec = source.spec
    for sabotage in sabotages:
        titles = [case.title for case in spec.cases]
        if sabotage.check and sabotage.case in titles and not has_its_check(spec, sabotage):
            data = spec.as_data()
            data["cases"][titles.index(sabotage.case)].setdefault("expect", []).append(sabotage.check)
            spec = SetSpec.parse(data)
    return text if spec is source.spec else source.changed_to(spec)
