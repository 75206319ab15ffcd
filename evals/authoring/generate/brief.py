"""What the model is asked for when it generates a set, and how a set can be seen to fall short of that."""

import re
from collections.abc import Iterable, Iterator

from pydantic import BaseModel

from blueprint.common.text import plural
from blueprint.runtime.values import dump_json
from blueprint.spec.models import Blueprint
from evals.checks.base import Check
from evals.checks.comparing.values import texts_in
from evals.improve.coverage.results import Coverable, coverables_named_in
from evals.spec.models import Case, EvalSet, SetSpec

LONGEST_ABOUT = 2_000

_WHOLE_SET = """\
Draft one new eval set for this app, with 3 to 6 cases. Choose the few flows that would most embarrass the builder if \
they broke: a wrong answer about someone's data, a change that is not saved, a message to the wrong person. Include \
one case in which a role asks for something that it must not get."""
_FOCUSED = "Draft one new eval set for this app, with one or two cases, about this and nothing else:"

GUIDE = """\
Make the set with set_eval_set, and give it a short `name` in plain words. Leave the sets that exist alone, and do not \
repeat their cases. Seed the few rows that the cases need, with fixed ids, and a row for each role's user where a \
profile looks for one. The seed makes no web request. Use the database `per_case`, unless a case builds on the one \
before it. Write each message as a real user would, with every detail that the agent needs to act at once.
Every case checks what was done, with calls, sends, query or only_changes or their opposites. Check only what the \
app's code and the seed make certain, never the wording of a reply.
A case about what a role must not do has "must not" in its name, and a check that fails if it happens: not_calls for \
the tool, and not_sends, {"only_changes": []}, or not_contains for a seeded value that must stay private."""
_SAYS_MUST_NOT = re.compile(r"\b((must|may|can|should) ?not|(must|ca|should)n['’]t|never)\b", re.IGNORECASE)
_NEGATIVE_CHECKS = (
    '`not_calls`, `not_sends`, {"only_changes": []}, a `query` that equals 0, or `not_contains` with a seeded value'
)


class Brief(BaseModel, frozen=True):
    about: str = ""
    """Empty for a set about the whole app."""
    slug: str | None = None
    """Default: the model chooses."""

    @property
    def request(self) -> str:
        lines = [_FOCUSED, self.about] if self.about else [_WHOLE_SET]
        return "\n".join([*lines, *[f"The set's file name is `{self.slug}`."] * bool(self.slug)])


def shortcomings(spec: SetSpec, brief: Brief, blueprint: Blueprint, existing: Iterable[EvalSet]) -> Iterator[str]:
    # More sizes are accepted than are asked for, since the builder unticks cases anyway.
    if len(spec.cases) not in (range(1, 3) if brief.about else range(2, 9)):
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
    words = (tuple(re.findall(r"\w+", text.casefold())) for text in case.messages or [case.opening])
    return case.role, case.user, *words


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
