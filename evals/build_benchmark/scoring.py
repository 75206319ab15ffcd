"""Measures one sample on every rung. Each is derived from the stored answer, and apart from the others."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from evals.build_benchmark.built import Built, NotBuilt
from evals.build_benchmark.prompts import Prompt
from evals.build_benchmark.records import Behaviour, Blank, Quality, RungVerdict, Sample, Scores
from evals.build_benchmark.rungs import behaviour, form, quality, selection
from evals.build_benchmark.rungs.same_result import same_on_the_page
from evals.build_benchmark.rungs.untouched import untouched
from evals.results.records import RunResult
from evals.targets.environment import RunEnvironment

Score = TypeVar("Score")
_NO_ACTIONS = Blank(blank="This arm writes files, and calls no actions.")
_NOT_AN_EDIT = Blank(blank="Only an edit prompt checks this.")


@dataclass(frozen=True)
class SampleScorer:
    environment: RunEnvironment
    parser: form.SqlParser
    retries: int

    def score(self, prompt: Prompt, built: Built, earlier: Sample | None = None) -> tuple[Scores, RunResult | None]:
        """Scores the answer, and runs the prompt's set. With `earlier`, its conversations and quality are reused."""
        attempt = built.attempt
        has_actions = built.arm == "catalog"
        edits = prompt.may_change
        first_call = selection.first_call(attempt)
        if first_call.status == "failed":
            unreached = dict.fromkeys(Scores.model_fields, Blank(blank="The model was not reached."))
            return Scores.model_validate(unreached | {"first_call": first_call}), None
        run, how_it_ran = self._behaviour(prompt, built, earlier)
        no_retries = Blank(blank="The run allowed no retries." if has_actions else "This arm gets one call.")
        scores = Scores(
            first_call=first_call,
            after_retries=selection.after_retries(attempt) if has_actions and self.retries else no_retries,
            chosen=selection.chosen(prompt, attempt) if has_actions else _NO_ACTIONS,
            binding=selection.binding(prompt, attempt) if has_actions else _NO_ACTIONS,
            wired=_if_built(lambda: form.wired(built)),
            parses=form.parses(built, self.parser),
            idempotent=form.idempotent(built),
            behaviour=how_it_ran,
            untouched=_NOT_AN_EDIT if edits is None else _if_built(lambda: untouched(edits, built)),
            same_on_the_page=_NOT_AN_EDIT if edits is None else self._same_on_the_page(built),
            quality=self._quality(prompt, built, earlier),
            signals=_if_built(lambda: quality.signals(built)),
        )
        return scores, run

    def _same_on_the_page(self, built: Built) -> RungVerdict | Blank:
        return _if_built(lambda: same_on_the_page(built)) if built.arm == "catalog" else _NO_ACTIONS

    def _quality(self, prompt: Prompt, built: Built, earlier: Sample | None) -> Quality | Blank:
        if earlier and isinstance(earlier.scores.quality, Quality):
            return earlier.scores.quality
        return _if_built(lambda: quality.quality(prompt, built, self.environment))

    def _behaviour(
        self, prompt: Prompt, built: Built, earlier: Sample | None
    ) -> tuple[RunResult | None, Behaviour | Blank]:
        """An answer that built no app counts as broken. Left out, it would flatter the arm that gives up most."""
        try:
            run = behaviour.run_own_set(prompt, built, self.environment, earlier)
        except NotBuilt as cause:
            return None, Behaviour(status="broke", wrong=[str(cause)])
        return run, behaviour.behaviour_of(run)


def _if_built(measure: Callable[[], Score]) -> Score | Blank:
    try:
        return measure()
    except NotBuilt as cause:
        return Blank(blank=str(cause))
