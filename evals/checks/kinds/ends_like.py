"""`ends_like`: the case changed what these calls would have changed."""

import time

from blueprint.common.text import plural
from blueprint.runtime.app import ToolOutcome
from blueprint.runtime.changes.net_effect import Change
from blueprint.runtime.errors import Fault, Rejection
from blueprint.runtime.values import to_json_value
from blueprint.runtime.wording import show, show_fields
from evals.checks.evidence import CannotCheck, Finding, show_list
from evals.checks.rehearsing import expected_changes
from evals.checks.rehearsing.generated import Timing, generated_in, with_generated_left_open
from evals.checks.rehearsing.named_ids import takes_effect
from evals.checks.rehearsing.rehearsal import Rehearsal
from evals.spec.checks import EndsLike

# These turn down a value, as the database might. The other reasons mean that the check is miswritten.
_AS_GOOD_AS_REFUSED = ("variant", "missing_derived_kwarg")


def ends_like(check: EndsLike, rehearsal: Rehearsal, actual: list[Change], case_started: float) -> Finding:
    refused = _refusals(check, rehearsal.once)
    if rehearsal.left_to_chance:
        raise CannotCheck(f"{rehearsal.left_to_chance}, so there is no one right result to compare with")
    if not check.allow_refused:
        _require_an_effect(rehearsal.once, refused)
    actual = expected_changes.without_columns(actual, check.ignore)
    timing = Timing(rehearsal.span, (case_started, time.time()), rehearsal.zone)
    for again in rehearsal.again:
        expected = with_generated_left_open(rehearsal.effect, again, timing)
        finding = _compare(expected, actual, refused)
        if finding.held:
            break
    return finding


def _require_an_effect(outcomes: list[ToolOutcome], refused: list[str]) -> None:
    """Or a slip in the check, such as a wrong id, would pass an agent that did nothing."""
    advice = "Correct the check, or tick “These calls may be refused, or change nothing” (`allow_refused: true`)"
    has_effect = any(map(takes_effect, outcomes))
    if refused:
        lead = "of the expected calls," if has_effect else "the expected calls changed nothing, as"
        raise CannotCheck(f"{lead} {show_list(refused).rstrip('.')}. {advice}")
    if outcomes and not has_effect:
        raise CannotCheck(f"the expected calls changed nothing, so an agent that did nothing would pass. {advice}")


def _compare(expected: list[Change], actual: list[Change], refused: list[str]) -> Finding:
    aside = f" (of the expected calls, {show_list(refused)})" if refused else ""
    missing, extra = expected_changes.unmatched(expected, actual)
    if missing or extra:
        actual = expected_changes.paired_like(expected, actual)
        if any(expected_changes.unmatched(expected, actual)):
            return Finding(False, show_list(_differences(missing, extra)) + aside)
    if not expected_changes.links_hold(expected, actual):
        return Finding(False, f"the right rows were added, but they do not refer to each other as expected{aside}")
    columns = (
        f"{c.table}.{name}" for c in expected for name, value in (c.new or {}).items() if any(generated_in(value))
    )
    if generated := ", ".join(dict.fromkeys(columns)):
        aside += f"; generated, and so not compared exactly: {generated}"
    return Finding(True, f"{plural(len(actual), 'row')} changed, as the expected calls would have it{aside}")


def _refusals(check: EndsLike, outcomes: list[ToolOutcome]) -> list[str]:
    refused = []
    for call, outcome in zip(check.calls, outcomes, strict=False):
        error = outcome.error
        if isinstance(error, Fault) or (isinstance(error, Rejection) and error.reason not in _AS_GOOD_AS_REFUSED):
            raise CannotCheck(f"the expected call to {call.tool} could not be made: {error.message}")
        if error:
            refused.append(f"{call.tool} was refused: {error.message}")
    if len(outcomes) < len(check.calls):
        raise CannotCheck("the expected calls could not be tried")
    return refused


def _differences(missing: list[Change], extra: list[Change]) -> list[str]:
    lines, extra = [], list(extra)
    for wanted in missing:
        near = next((c for c in extra if (c.table, c.op, c.old) == (wanted.table, wanted.op, wanted.old)), None)
        if near is None or wanted.new is None or near.new is None:
            lines.append(f"expected {_in_words(wanted, 'to be')}, but it was not")
            continue
        extra.remove(near)
        row = wanted.row_name if wanted.old else f"the new row in {wanted.table}"
        lines += [
            f"in {row}, expected {name} {show(to_json_value(value))}, got {show(near.new.get(name))}"
            for name, value in wanted.new.items()
            if expected_changes.differs(value, near.new.get(name), (near.old or {}).get(name))
        ]
    return lines + [f"{_in_words(change, 'was')}, which was not expected" for change in extra]


def _in_words(change: Change, verb: str) -> str:
    new = to_json_value(change.new) or {}
    if change.op == "insert":
        return f"a row {verb} added to {change.table} ({show_fields(new)})"
    if change.op == "update":
        changed = {name: value for name, value in new.items() if (change.old or {}).get(name) != value}
        return f"{change.row_name} {verb} changed ({show_fields(changed)})"
    return f"{change.row_name} {verb} { {'create': 'made', 'alter': 'altered'}.get(change.op, 'deleted') }"
