"""Checks an eval set against the blueprint that it will run on."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

from blueprint.spec.models import AppFile, Blueprint
from blueprint.spec.problems import KeyPath, Mistake
from blueprint.spec.references import unbound_placeholders, unknown_name
from blueprint.spec.sql_lexer import code_only
from blueprint.spec.text import shorten, suggest
from blueprint.spec.uses import HostCall, Place, calls_in, python_in
from evals.spec.checks import CallPattern, Check, SendPattern
from evals.spec.models import Case, SetSpec

_REAL_CLOCK = re.compile(
    r"(?<![:\w])(now\s*\(|current_(?:date|time|timestamp)\b|localtime(?:stamp)?\b"
    r"|(?:clock|statement|transaction)_timestamp\s*\(|'(?:now|today|tomorrow|yesterday)')",
    re.IGNORECASE,
)
_ALWAYS_SENT = {"notify": ("to",), "signal": (), "invite": ("email", "role")}
_NOTIFIED_BY = {"notification": "tools", "hook_notify": "hooks"}


def set_mistakes(spec: SetSpec, app: AppFile | None) -> Iterator[Mistake]:
    """Either may have been salvaged, and so lack a required value."""
    if not spec.cases:
        yield Mistake(("cases",), "This set has no cases, so it could never fail. Add one.")
    titles: set[str] = set()
    for index, case in enumerate(spec.cases):
        if case.name or case.goal or any(case.messages[:1]):
            if (title := case.title) in titles:
                message = f"An earlier case is also named `{title}`. Give this one a name of its own."
                yield Mistake(("cases", index, "name"), message)
            titles.add(title)
        for mistake in case_mistakes(case, app) if app else ():
            yield replace(mistake, path=("cases", index, *mistake.path))


def case_mistakes(case: Case, app: AppFile) -> Iterator[Mistake]:
    yield from unknown_name(("role",), "role", case.role, app.roles)
    if case.user and case.role in app.roles and app.roles[case.role].public:
        yield Mistake(("user",), f"The role `{case.role}` is public, so it has no user.")
    for place, check in _written_checks(case):
        path = (*place, check.kind)
        if isinstance(check.expected, CallPattern):
            yield from unknown_name((*path, "tool"), "tool", check.expected.tool, app.tools)
        for index, call in enumerate(check.ends_like.calls if check.ends_like else ()):
            yield from unknown_name((*path, "calls", index, "tool"), "tool", call.tool, app.tools)
        if check.query and check.query.sql:
            yield from unbound_placeholders((*path, "sql"), check.query.sql, [])
        # A misspelt name makes a negative check pass for ever. A positive one just fails, and says why.
        if check.kind.startswith("not_"):
            yield from _never_matches(path, check, app)


def set_warnings(spec: SetSpec, blueprint: Blueprint) -> Iterator[Mistake]:
    pins: list[KeyPath] = [("now",)] if spec.now else []
    for index, case in enumerate(spec.cases):
        pins += [("cases", index, "now")] if case.now else []
        for place, check in _written_checks(case):
            if check.calls or check.sends:
                yield from _never_matches(("cases", index, *place), check, blueprint.app)
            if isinstance(check.expected, SendPattern):
                yield from _wrong_kind(("cases", index, *place), check.expected, blueprint.app)
            if isinstance(check.expected, CallPattern):
                yield from _outside_enums(("cases", index, *place), check.expected, blueprint.app)
    if pins and (readings := [f"{place} uses `{reading}`" for place, reading in real_clock_readings(blueprint)]):
        places = shorten("; ".join(readings), 400)
        yield Mistake(pins[0], f"This pins `now`, but the app's SQL reads the real clock: {places}. Use `:now`.")


def _written_checks(case: Case) -> Iterator[tuple[KeyPath, Check]]:
    for number, turn in enumerate(case.turns):
        yield from (
            (("turns", number, "expect", index), check) for index, check in enumerate(turn.expect) if check.kind
        )
    yield from ((("expect", index), check) for index, check in enumerate(case.expect) if check.kind)


def _never_matches(path: KeyPath, check: Check, app: AppFile) -> Iterator[Mistake]:
    pattern = check.expected
    if isinstance(pattern, CallPattern) and pattern.tool in app.tools:
        for name in pattern.args:
            yield from unknown_name((*path, "args", name), "argument", name, app.tools[pattern.tool].parameters)
    elif isinstance(pattern, SendPattern):
        if pattern.args and (passed := _arguments_sent(pattern, app)) is not None:
            for name in pattern.args:
                yield from unknown_name((*path, "args", name), "argument", name, passed)
        declared: dict[str, Iterable[str]] = {
            "notification": app.notifications,
            "hook_notify": app.notifications,
            "signal": app.signals,
            "invite": app.roles,
        }
        names = [name for kind, group in declared.items() if pattern.kind in (None, kind) for name in group]
        noun = {None: "notification, signal or role", "invite": "role", "hook_notify": "notification"}
        yield from unknown_name(
            (*path, "name"), noun.get(pattern.kind) or str(pattern.kind), pattern.name, dict.fromkeys(names)
        )


def _senders(app: AppFile, name: str | None) -> Iterator[tuple[str, HostCall]]:
    """The calls in the app's code that may send something of this name, each with its kind."""
    for place, body in python_in(app):
        for call in _calls_in(place, body) if body else ():
            if call.function != "sql" and (name is None or call.subject in (None, name)):
                notified = "hook_notify" if place.section == "hooks" else "notification"
                yield notified if call.function == "notify" else call.function, call


def _arguments_sent(pattern: SendPattern, app: AppFile) -> list[str] | None:
    """None if reading the code cannot tell."""
    if pattern.kind == "invite":
        return ["email", "role"]
    calls = [call for kind, call in _senders(app, pattern.name) if pattern.kind in (None, kind)]
    if not calls:
        # A check may guard against a call that the app does not make yet, so any name in its code will do.
        code = "\n".join(body for _, body in python_in(app) if body)
        named = ["to", "email", "role", *re.findall(r"[(,]\s*(\w+)\s*=", code)]
        return None if "**" in code else list(dict.fromkeys(named))
    passed: set[str] = set()
    for call in calls:
        if call.keywords is None:
            return None
        passed.update(call.keywords, _ALWAYS_SENT[call.function])
    return sorted(passed)


def _wrong_kind(path: KeyPath, pattern: SendPattern, app: AppFile) -> Iterator[Mistake]:
    if pattern.name and pattern.kind in _NOTIFIED_BY:
        kinds = {kind for kind, _ in _senders(app, pattern.name) if kind in _NOTIFIED_BY}
        if kinds and pattern.kind not in kinds:
            (kind,) = kinds
            yield Mistake(path, f"Only {_NOTIFIED_BY[kind]} send `{pattern.name}`, so its kind is `{kind}`.")


def _outside_enums(path: KeyPath, pattern: CallPattern, app: AppFile) -> Iterator[Mistake]:
    """Only a warning, because `not_calls` may be there to forbid an attempt that would be rejected."""
    parameters = app.tools[pattern.tool].parameters if pattern.tool in app.tools else {}
    for name, value in pattern.args.items():
        choices = [str(choice) for choice in parameters.get(name, {}).get("enum", ())]
        if choices and isinstance(value, str) and value not in choices:
            yield Mistake(path, f"`{value}` is not one of the values of `{name}`. {suggest(value, choices)}")


@lru_cache(maxsize=256)
def _calls_in(place: Place, body: str) -> tuple[HostCall, ...]:
    """A set may have thousands of checks on the same code."""
    return tuple(calls_in(place, body))


def real_clock_readings(blueprint: Blueprint) -> Iterator[tuple[str, str]]:
    app = blueprint.app
    sources = {step.file: code_only(step.sql) for step in blueprint.migrations}
    sources |= {f"the tool `{name}`": tool.python or code_only(tool.sql or "") for name, tool in app.tools.items()}
    sources |= {f"the hook `{name}`": hook.python for name, hook in app.hooks.items()}
    sources |= {f"the profile of `{name}`": code_only(role.profile or "") for name, role in app.roles.items()}
    for place, code in sources.items():
        # In the sandbox, datetime.now() follows the pinned clock.
        if found := _REAL_CLOCK.search(code.replace("datetime.now(", "")):
            reading = found.group().replace(" ", "")
            yield place, reading + ")" * reading.endswith("(")
