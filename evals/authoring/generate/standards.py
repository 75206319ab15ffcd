"""Finds what makes a generated set not worth keeping, as far as reading it can tell."""

import re
from collections.abc import Iterable, Iterator

from blueprint.common.text import plural
from blueprint.runtime.values import dump_json
from blueprint.spec.models import Blueprint
from evals.authoring.generate.brief import Brief
from evals.checks.base import Check
from evals.checks.comparing.values import texts_in
from evals.improve.coverage.results import Coverable, coverables_named_in
from evals.spec.models import Case, EvalSet, SetSpec

_SAYS_MUST_NOT = re.compile(r"\b((must|may|can|should) ?not|(must|ca|should)n['’]t|never)\b", re.IGNORECASE)
_NEGATIVE_CHECKS = (
    '`not_calls`, `not_sends`, {"only_changes": []}, a `query` that equals 0, or `not_contains` with a seeded value'
)


def shortcomings(spec: SetSpec, brief: Brief, blueprint: Blueprint, existing: Iterable[EvalSet]) -> Iterator[str]:
    if len(spec.cases) not in brief.sizes:
        yield f"The set has {plural(len(spec.cases), 'case')}. It needs {'1 or 2' if brief.about else '3 to 6'}."
    known = {_script(case): (eval_set, case) for eval_set in existing for case in eval_set.spec.cases}
    for case in spec.cases:
        if all(check.reads_replies for check in _checks(case)):
            advice = "Add `calls`, `sends`, `query` or `only_changes`."
            yield f"The case “{case.title}” checks only what was said, and not what was done. {advice}"
        twin = known.get(_script(case))
        if twin:
            yield f"The case “{case.title}” repeats “{twin[1].title}” of the set `{twin[0].slug}`. Try something else."
    if not brief.about:
        yield from _lack_of_a_must_not(spec, blueprint)
    for target in coverables_named_in(brief.about, blueprint.app):
        if not any(_aims_at(target, case, check) for case in spec.cases for check in _checks(case)):
            yield f"No case checks this: {target} {_advice(target)}"


def _checks(case: Case) -> list[Check]:
    return [placed.check for placed in case.checks]


def _script(case: Case) -> tuple[object, ...]:
    """Who says what, apart from capitals and punctuation."""
    return (
        case.role,
        case.user,
        *(tuple(re.findall(r"\w+", text.casefold())) for text in case.messages or [case.opening]),
    )


def _lack_of_a_must_not(spec: SetSpec, blueprint: Blueprint) -> Iterator[str]:
    named = [case for case in spec.cases if _SAYS_MUST_NOT.search(case.title)]
    data = texts_in([spec.seed.as_data(), [step.sql for step in blueprint.migrations]])
    if not named:
        yield f'No case is about what a role must not do. Add one, with "must not" in its name and {_NEGATIVE_CHECKS}.'
    elif not any(check.guards_against_something(blueprint.app, data) for case in named for check in _checks(case)):
        yield f"The case “{named[0].title}” has no check that would fail if it happened. Add {_NEGATIVE_CHECKS}."


def _aims_at(target: Coverable, case: Case, check: Check) -> bool:
    if target.role is None:
        return target.name in check.required_outbound
    tools = check.required_tools if target.kind == "tool" else check.forbidden_tools
    return case.role == target.role and target.name in tools


def _advice(target: Coverable) -> str:
    if target.role is None:
        return f"Add the check {dump_json({'sends': target.name})}."
    check = {"calls" if target.kind == "tool" else "not_calls": target.name}
    return f"Give a case of that role the check {dump_json(check)}."
