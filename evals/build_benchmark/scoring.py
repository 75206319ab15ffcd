"""Measures one sample on every rung. Each is derived from the stored answer, and apart from the others."""

from collections.abc import Callable
from typing import TypeVar

from evals.build_benchmark.built import Built, NotBuilt
from evals.build_benchmark.prompts import Prompt
from evals.build_benchmark.records import Behaviour, Blank, Sample, Scores
from evals.build_benchmark.rungs import behaviour, edits, form, quality, selection
from evals.results.records import RunResult
from evals.targets.environment import RunEnvironment

Score = TypeVar("Score")
_NO_ACTIONS = Blank(blank="This arm writes files, and calls no actions.")
_NOT_AN_EDIT = Blank(blank="Only an edit prompt checks this.")


def score(
    prompt: Prompt,
    built: Built,
    earlier: Sample | None,
    environment: RunEnvironment,
    parser: form.SqlParser,
    retries: int,
) -> tuple[Scores, RunResult | None]:
    """Scores the answer, and runs the prompt's set. With `earlier`, its conversations and quality are reused."""
    attempt = built.attempt
    has_actions = built.arm == "catalog"
    first_call = selection.first_call(attempt)
    if first_call.status == "failed":
        unreached = dict.fromkeys(Scores.model_fields, Blank(blank="The model was not reached."))
        return Scores.model_validate(unreached | {"first_call": first_call}), None
    try:
        run = behaviour.run_own_set(prompt, built, environment, earlier)
        how_it_ran = behaviour.behaviour_of(run)
    except NotBuilt as cause:
        # Left out, an answer that built no app would flatter the arm that gives up most.
        run = None
        how_it_ran = Behaviour(status="broke", wrong=[str(cause)])
    no_retries = Blank(blank="The run allowed no retries." if has_actions else "This arm gets one call.")
    scores = Scores(
        first_call=first_call,
        after_retries=selection.after_retries(attempt) if has_actions and retries else no_retries,
        chosen=selection.chosen(prompt, attempt) if has_actions else _NO_ACTIONS,
        binding=selection.binding(prompt, attempt) if has_actions else _NO_ACTIONS,
        wired=_if_built(lambda: form.wired(built)),
        parses=form.parses(built, parser),
        idempotent=form.idempotent(built),
        behaviour=how_it_ran,
        untouched=_NOT_AN_EDIT,
        same_on_the_page=_NOT_AN_EDIT,
        quality=_if_built(lambda: quality.quality(prompt, built, environment, earlier)),
        signals=_if_built(lambda: quality.signals(built)),
    )
    if prompt.group == "edit":
        scores.untouched = _if_built(lambda: edits.untouched(prompt, built))
        scores.same_on_the_page = _if_built(lambda: edits.same_on_the_page(built)) if has_actions else _NO_ACTIONS
    return scores, run


def _if_built(measure: Callable[[], Score]) -> Score | Blank:
    try:
        return measure()
    except NotBuilt as cause:
        return Blank(blank=str(cause))
