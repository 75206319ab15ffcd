"""One check, between a set's file and the case form."""

from typing import Any

from blueprint.web.form_state import Field
from evals.checks.editing.value_rows import from_rows, original_text, to_rows
from evals.spec.checks import CallPattern, Check, EndsLike, Query, Score, SendPattern

KINDS = {
    "contains": "The reply contains",
    "not_contains": "The reply does not contain",
    "matches": "The reply matches a pattern",
    "not_matches": "The reply does not match a pattern",
    "calls": "The agent uses a tool",
    "not_calls": "The agent does not try a tool",
    "sends": "The app sends",
    "not_sends": "The app does not send",
    "query": "The database holds",
    "only_changes": "No table changes but",
    "ends_like": "The data ends as if by these calls",
    "grounded": "The agent makes nothing up",
    "rubric": "The judge agrees that",
    "score": "The judge scores it",
}
OUTBOUND_KINDS = {
    "notification": "Notification",
    "signal": "Signal",
    "invite": "Invite",
    "hook_notify": "Notification from a hook",
}
QUERY_RESULTS = (("value", "One value"), ("rows", "These rows, in order"), ("none", "No rows"))


def check_values(check: Check) -> dict[str, Any]:
    match expected := check.expected:
        case CallPattern():
            fields = {"tool": expected.tool, "times": _number(expected.times), **_rows(expected.args)}
        case SendPattern():
            fields = {"outbound": expected.kind, "name": expected.name, "times": _number(expected.times)}
            fields |= _rows(expected.args)
        case Query(equals=[]):
            fields = {"sql": expected.sql, "result": "none"}
        case Query(equals=list(rows)):
            fields = {"sql": expected.sql, "result": "rows", **_rows(rows, numbered=True)}
        case Query():
            fields = {"sql": expected.sql, "result": "value", **_rows(expected.equals)}
        case EndsLike():
            made = [{"tool": call.tool, **_rows(call.args)} for call in expected.calls]
            fields = {"calls": made, "ignore": ", ".join(expected.ignore)}
            fields["allow_refused"] = "yes" if expected.allow_refused else ""
        case Score():
            fields = {"text": expected.criteria, "at_least": str(expected.at_least)}
        case tuple():
            fields = {"tables": ", ".join(expected)}
        case True:
            fields = {}
        case _:
            fields = {"text": expected}
    return {"kind": check.kind, **fields}


def check_data(form: Field) -> dict[str, Any]:
    kind = form.text("kind") or "contains"
    times = None if kind.startswith("not_") else form.given("times")
    expected: Any
    match kind.removeprefix("not_"):
        case "calls":
            expected = {"tool": form.text("tool"), "args": _arguments(form), "times": times}
        case "sends":
            expected = {
                "kind": form.given("outbound"),
                "name": form.given("name"),
                "args": _arguments(form),
                "times": times,
            }
        case "query":
            expected = {"sql": form.text("sql"), "equals": _query_result(form)}
        case "only_changes":
            expected = _names(form.text("tables"))
        case "ends_like":
            made = [{"tool": call.text("tool"), "args": _arguments(call)} for call in form["calls"]]
            expected = {"calls": made, "ignore": _names(form.text("ignore"))}
            expected["allow_refused"] = bool(form.text("allow_refused"))
        case "grounded":
            expected = True
        case "score":
            expected = {"criteria": form.text("text"), "at_least": form.given("at_least") or 4}
        case _:
            expected = form.text("text")
    if expected == "":
        form.field_state.reject(form["text"].field_name, "Fill this in, or remove the check.")
        expected = "?"
    return {kind: expected}


def _arguments(form: Field) -> dict[str, Any]:
    args = from_rows(form)
    if isinstance(args, dict) and not any(key.startswith("$") for key in args):
        return args
    form.field_state.reject(form.field_name, "Give each argument its name.")
    return {}


def _query_result(form: Field) -> Any:
    result = form.text("result")
    value = [] if result == "none" else from_rows(form, numbered=result == "rows")
    if result != "none" and value in ({}, []):
        form.field_state.reject(form.field_name, "Say what the query should give.")
    return value


def _rows(value: Any, *, numbered: bool = False) -> dict[str, Any]:
    return {"rows": to_rows(value, numbered=numbered), "original": original_text(value)}


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _number(count: int | None) -> str:
    return "" if count is None else str(count)
