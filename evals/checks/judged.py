"""What the checks that a model decides have in common."""

from typing import TYPE_CHECKING, ClassVar

from evals.checks.base import Check
from evals.checks.evidence import Evidence, EvidenceKind
from evals.judge import prompt

if TYPE_CHECKING:
    from evals.judge.asking import AnswerKey, JudgeAnswer


class JudgedCheck(Check):
    """A check that shows the judge the record of the case, and then its `about`."""

    # The judge takes what the record does not show as not having happened.
    needs = frozenset({EvidenceKind.REPLIES, EvidenceKind.CALLS, EvidenceKind.ROWS, EvidenceKind.OUTBOUND})
    needs_judge = True
    heading: ClassVar[str] = prompt.STATEMENT
    """What the question calls the builder's text."""
    instructions: ClassVar[str] = ""
    """In place of the judge's usual ones."""

    @property
    def about(self) -> str:
        return str(self.expected)

    def question(self, evidence: Evidence) -> str:
        return prompt.question(self.about, evidence.transcript, evidence.changes, self.heading, _setting(evidence))

    def ask(self, key: "AnswerKey", evidence: Evidence) -> "JudgeAnswer":
        assert evidence.ask_judge
        return evidence.ask_judge(key, self.question(evidence), self.instructions)


def _setting(evidence: Evidence) -> str:
    if evidence.caller is None:
        return ""
    user = f"The user has the role {evidence.caller.role}"
    user += f", and is signed in as {evidence.caller.email}." if evidence.caller.email else "."
    return f"{user} It is {evidence.now:%A %Y-%m-%d %H:%M}." if evidence.now else user
