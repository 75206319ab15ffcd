"""Checks an eval set against the blueprint that it will run on, and finds where either reads Postgres's clock."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from blueprint.common.problems import KeyPath, Mistake
from blueprint.common.text import shorten
from blueprint.spec.analysis.clock_readings import clock_readings, is_relative_moment, readings_in_strings
from blueprint.spec.code import parse_python
from blueprint.spec.models import AppFile, Blueprint
from blueprint.spec.references import unknown_name
from evals.spec.models import Case, SetSpec

Source = tuple[str, str]
"""A place, in words, and some of its SQL."""


def set_mistakes(spec: SetSpec, app: AppFile | None) -> Iterator[Mistake]:
    """What stops the set from running. The set or the app may be salvaged from a bad file, and lack a value."""
    if not spec.cases:
        yield Mistake(("cases",), "This set has no cases, so it could never fail. Add one.")
    titles: set[str] = set()
    for index, case in enumerate(spec.cases):
        if case.name or case.goal or any(case.messages[:1]):
            title = case.title
            if title in titles:
                message = f"An earlier case is also named `{title}`. Give this one a name of its own."
                yield Mistake(("cases", index, "name"), message)
            titles.add(title)
        for mistake in case_mistakes(case, app) if app else ():
            yield replace(mistake, path=("cases", index, *mistake.path))


def case_mistakes(case: Case, app: AppFile) -> Iterator[Mistake]:
    yield from unknown_name(("role",), "role", case.role, app.roles)
    if case.user and case.role in app.roles and app.roles[case.role].public:
        yield Mistake(("user",), f"The role `{case.role}` is public, so it has no user.")
    for path, check in case.written_checks:
        yield from check.mistakes((*path, check.kind), app)


def set_warnings(spec: SetSpec, blueprint: Blueprint) -> Iterator[Mistake]:
    pins: list[KeyPath] = [("now",)] if spec.now else []
    for index, case in enumerate(spec.cases):
        if case.now:
            pins.append(("cases", index, "now"))
        for path, check in case.written_checks:
            yield from check.warnings(("cases", index, *path), blueprint.app)
    readings = [f"{place} uses `{reading}`" for place, reading in unpinned_readings(spec, blueprint)] if pins else []
    if readings:
        places = shorten("; ".join(readings), 400)
        advice = "Write `current_date` or `now()`, outside any quotes."
        yield Mistake(pins[0], f"This pins `now`, but quoted SQL still reads the real clock: {places}. {advice}")


def reads_the_clock(blueprint: Blueprint) -> bool:
    return any(any(clock_readings(sql)) or any(readings_in_strings(sql)) for _, sql in _app_sql(blueprint))


def unpinned_readings(spec: SetSpec, blueprint: Blueprint) -> list[tuple[str, str]]:
    """Each place that reads the real clock even when `now` is pinned, and its first such reading."""
    found: dict[str, str] = {}
    for place, sql in [*_app_sql(blueprint), *_set_sql(spec)]:
        for reading in readings_in_strings(sql):
            found.setdefault(place, reading)
    for table, rows in (spec.seed.rows or {}).items():
        for cell in (cell for row in rows for cell in row.values()):
            if isinstance(cell, str) and is_relative_moment(cell):
                found.setdefault(f"the seed of `{table}`", f"'{cell}'")
    return list(found.items())


def _app_sql(blueprint: Blueprint) -> Iterator[Source]:
    app = blueprint.app
    yield from ((step.file, step.sql) for step in blueprint.migrations)
    for name, tool in app.tools.items():
        yield from _sql_of(f"the tool `{name}`", tool.sql, tool.python)
    for name, hook in app.hooks.items():
        yield from _sql_of(f"the hook `{name}`", None, hook.python)
    for name, role in app.roles.items():
        yield from _sql_of(f"the profile of `{name}`", role.profile)


def _set_sql(spec: SetSpec) -> Iterator[Source]:
    yield from _sql_of("the seed", spec.seed.sql, spec.seed.python)
    for case in spec.cases:
        for _, check in case.written_checks:
            yield from _sql_of(f"a `{check.kind}` check", check.sql)


def _sql_of(place: str, sql: str | None, python: str | None = None) -> Iterator[Source]:
    """Any of Python's strings may be SQL."""
    if sql:
        yield place, sql
    if python:
        constants = [node.value for node in ast.walk(parse_python(python)) if isinstance(node, ast.Constant)]
        yield from ((place, text) for text in constants if isinstance(text, str))
