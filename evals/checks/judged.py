"""`intent`, `rubric` and `score`: the checks that a model decides."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from blueprint.runtime.secrets import Secrets
from chat_agent.llm.model import Model
from chat_agent.llm.types import Meter
from evals.checks.evidence import CannotCheck, Evidence, Finding
from evals.judge import measure
from evals.judge.asking import ask_judge
from evals.judge.prompt import question
from evals.spec.checks import Check


@dataclass(frozen=True)
class Judge:
    model: Callable[[], Model]
    """Called only when a question is put, so that re-scoring can often do without one."""
    secrets: Secrets
    cancelled: threading.Event
    spent: Meter | None = None

    def decide(self, check: Check, evidence: Evidence, setting: str, meter: Meter) -> Finding:
        statement = check.score.criteria if check.score else check.expected
        return self.rule(check, question(check.kind, statement, evidence.transcript, evidence.changes, setting), meter)

    def rule(self, check: Check, asked: str, meter: Meter, instructions: str = "") -> Finding:
        """`instructions` are for a record that is not of a conversation with an app."""
        model = self.model()
        require_fit_to_judge(model)
        answer = ask_judge(
            model, "score" if check.score else "pass", self.secrets.mask_text(asked), meter, instructions
        )
        if check.score:
            held = answer.value >= check.score.at_least
            verdict = (
                f"the judge gave {answer.value} of 5, and {check.score.at_least} {'is enough' if held else 'is needed'}"
            )
        else:
            held = bool(answer.value)
            verdict = f"the judge found {'the intent' if check.kind == 'intent' else 'the statement'} "
            verdict += {"intent": ("not met", "met")}.get(check.kind, ("false", "true"))[held]
        return Finding(held, f"{verdict}: {answer.reason}", unconfirmed=held and model.choice.is_fallback)


def require_fit_to_judge(model: Model) -> None:
    if not model.choice.is_fallback:
        return
    score = measure.fallback_score()
    if score is None or score < measure.PASS_MARK:
        standing = "has not been measured here" if score is None else f"got {score:.0%}"
        raise CannotCheck(
            f"{model.label} may judge only if it gets {measure.PASS_MARK:.0%} on `greenroom measure-judge`, "
            f"and it {standing}. Set GREENROOM_JUDGE to a larger model"
        )
