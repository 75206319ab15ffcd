"""Checks an eval set against the blueprint that it will run on."""

from collections.abc import Iterator
from dataclasses import replace

from blueprint.common.problems import KeyPath, Mistake
from blueprint.common.text import shorten
from blueprint.spec.models import AppFile, Blueprint
from blueprint.spec.references import unbound_placeholders, unknown_name
from evals.spec.checks import CallPattern, Check
from evals.spec.clock_uses import unpinned_readings
from evals.spec.models import Case, SetSpec
from evals.spec.patterns import may_never_match, never_matches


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
    if pins and (readings := [f"{place} uses `{reading}`" for place, reading in unpinned_readings(spec, blueprint)]):
        places = shorten("; ".join(readings), 400)
        advice = "Write `current_date` or `now()`, outside any quotes."
        yield Mistake(pins[0], f"This pins `now`, but quoted SQL still reads the real clock: {places}. {advice}")


def _written_checks(case: Case) -> Iterator[tuple[KeyPath, Check]]:
    for number, turn in enumerate(case.turns):
        yield from (
            (("turns", number, "expect", index), check) for index, check in enumerate(turn.expect) if check.kind
        )
    yield from ((("expect", index), check) for index, check in enumerate(case.expect) if check.kind)
