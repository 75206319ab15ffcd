"""`calls_in_order`: whether the agent used some tools one after another."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

from blueprint.common.problems import KeyPath, Mistake
from blueprint.spec.models import AppFile
from blueprint.web.form_state import Field
from evals.checks.base import Check
from evals.checks.comparing.tool_calls import ToolPattern, any_tool_writes, show_outcome
from evals.checks.editing.cells import calls_in_cell
from evals.checks.editing.controls import CheckForm, call_list
from evals.checks.evidence import Evidence, EvidenceKind, Finding
from evals.checks.wording import show_list

if TYPE_CHECKING:
    from blueprint.spec.renames.names import Renaming


class CallsInOrder(Check):
    """These tools ran without error in this order. Other calls may come between."""

    kind = "calls_in_order"
    label = "The agent uses tools in this order"
    order = 65
    expected: tuple[ToolPattern, ...]
    needs = frozenset({EvidenceKind.CALLS})
    cell_holds = "list"

    def decide(self, evidence: Evidence) -> Finding:
        made = evidence.transcript.tool_calls
        # Each search takes up this iterator where the last one stopped.
        later = (call for call in made if call.error is None)
        found: list[str] = []
        for pattern in self.expected:
            wanted = pattern.masked(evidence.secrets)
            if not any(wanted.matches(call, evidence.zone) for call in later):
                after = f" after {found[-1]}" if found else ""
                instead = show_list([show_outcome(call) for call in made]) or "no tool"
                return Finding(False, f"expected a call to {wanted}{after}, but the agent called {instead}")
            found.append(str(wanted))
        return Finding(True, f"the agent called {', then '.join(found)}")

    def validate(self) -> None:
        if not self.expected:
            raise ValueError("`calls_in_order` has no calls, so it could never fail. Add them.")

    def mistakes(self, path: KeyPath, app: AppFile) -> Iterator[Mistake]:
        for index, pattern in enumerate(self.expected):
            yield from pattern.unknown_tool((*path, index), app)

    def warnings(self, path: KeyPath, app: AppFile) -> Iterator[Mistake]:
        for pattern in self.expected:
            yield from pattern.unknown_arguments(path, app)
            yield from pattern.unknown_values(path, app)

    @classmethod
    def abbreviated(cls, data: Any) -> Any:
        return [call if "args" in call else call["tool"] for call in data]

    def renamed(self, renaming: "Renaming") -> list[Self]:
        return [type(self)(tuple(pattern.renamed(renaming) for pattern in self.expected))]

    @property
    def subject(self) -> str:
        return ", then ".join(map(str, self.expected))

    @classmethod
    def form(cls, fields: Field, app: AppFile) -> CheckForm:
        return CheckForm(below=[call_list(fields, app)])

    def to_form(self) -> dict[str, Any]:
        return {"calls": [pattern.to_form() for pattern in self.expected]}

    @classmethod
    def from_form(cls, fields: Field) -> Any:
        return [ToolPattern.from_form(call) for call in fields["calls"]]

    @classmethod
    def from_cell(cls, text: str) -> list[Any]:
        calls = calls_in_cell(text)
        if any("times" in call for call in calls):
            raise ValueError("Calls in order take no count. Name a tool twice if it must run twice.")
        return [calls]

    @property
    def required_tools(self) -> list[str]:
        return [pattern.tool for pattern in self.expected]

    def expects_a_write(self, app: AppFile, *, held: bool) -> bool:
        return any_tool_writes(self.required_tools, app)
