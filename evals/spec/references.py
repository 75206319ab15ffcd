"""Checks an eval set against the blueprint that it will run on."""

import re
from collections.abc import Iterator
from dataclasses import replace

from blueprint.spec.models import AppFile, Blueprint
from blueprint.spec.problems import KeyPath, Mistake
from blueprint.spec.references import unbound_placeholders, unknown_name
from blueprint.spec.sql_lexer import code_only
from blueprint.spec.text import shorten
from evals.spec.checks import CallPattern, Check
from evals.spec.models import Case, SetSpec
from evals.spec.patterns import may_never_match, never_matches

_REAL_CLOCK = re.compile(
    r"(?<![:\w])(now\s*\(|current_(?:date|time|timestamp)\b|localtime(?:stamp)?\b"
    r"|(?:clock|statement|transaction)_timestamp\s*\(|'(?:now|today|tomorrow|yesterday)')",
    re.IGNORECASE,
)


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
            yield from never_matches(path, check, app)


def set_warnings(spec: SetSpec, blueprint: Blueprint) -> Iterator[Mistake]:
    pins: list[KeyPath] = [("now",)] if spec.now else []
    for index, case in enumerate(spec.cases):
        pins += [("cases", index, "now")] if case.now else []
        for place, check in _written_checks(case):
            if check.calls or check.sends:
                yield from never_matches(("cases", index, *place), check, blueprint.app)
            yield from may_never_match(("cases", index, *place), check, blueprint.app)
    if pins and (readings := [f"{place} uses `{reading}`" for place, reading in real_clock_readings(blueprint)]):
        places = shorten("; ".join(readings), 400)
        yield Mistake(pins[0], f"This pins `now`, but the app's SQL reads the real clock: {places}. Use `:now`.")


def _written_checks(case: Case) -> Iterator[tuple[KeyPath, Check]]:
    for number, turn in enumerate(case.turns):
        yield from (
            (("turns", number, "expect", index), check) for index, check in enumerate(turn.expect) if check.kind
        )
    yield from ((("expect", index), check) for index, check in enumerate(case.expect) if check.kind)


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
