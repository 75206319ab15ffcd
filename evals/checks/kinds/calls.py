"""`calls` and `not_calls`: whether the agent used a tool."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, Self

import pydantic

from blueprint.common.problems import KeyPath, Mistake
from blueprint.spec.models import AppFile
from blueprint.web.form_state import Field
from evals.checks.base import Check
from evals.checks.comparing.tool_calls import ToolPattern, any_tool_writes, show_outcome
from evals.checks.editing.cells import calls_in_cell
from evals.checks.editing.controls import CheckForm, FormInput, argument_rows, times_input
from evals.checks.evidence import CannotCheck, Evidence, EvidenceKind, Finding
from evals.checks.wording import show_list, show_times

if TYPE_CHECKING:
    from blueprint.spec.renames.names import Renaming

_AS_ALIKE_AS_A_TYPO = 0.75


class CallPattern(ToolPattern):
    times: int | None = pydantic.Field(None, ge=0)
    """Exactly this often. Default: at least once."""


class _CallCheck(Check):
    expected: CallPattern
    needs = frozenset({EvidenceKind.CALLS})

    @classmethod
    def abbreviated(cls, data: Any) -> Any:
        return data["tool"] if data.keys() == {"tool"} else data

    def renamed(self, renaming: "Renaming") -> list[Self]:
        return [type(self)(self.expected.renamed(renaming))]

    @property
    def subject(self) -> str:
        return str(self.expected)

    @property
    def times(self) -> int | None:
        return self.expected.times

    def to_form(self) -> dict[str, Any]:
        return self.expected.to_form() | {"times": "" if self.times is None else str(self.times)}

    @classmethod
    def from_cell(cls, text: str) -> list[Any]:
        return calls_in_cell(text)

    def _require_that_it_could_happen(self, evidence: Evidence) -> None:
        """A ban with a misspelt argument or value holds whatever the agent does. Raises CannotCheck."""
        for slip in self._slips(evidence):
            raise CannotCheck(f"it forbids something that cannot happen. {slip}")

    def _slips(self, evidence: Evidence) -> Iterator[str]:
        if evidence.app is None:
            return
        yield from (mistake.message for mistake in self.expected.unknown_arguments((), evidence.app))
        made = [call for call in evidence.transcript.tool_calls if call.tool == self.expected.tool]
        for name, value, choices in self.expected.values_outside_enums(evidence.app):
            for meant in get_close_matches(value, choices, n=1, cutoff=_AS_ALIKE_AS_A_TYPO):
                if any(call.args.get(name) == meant for call in made):
                    advice = f"Did you mean `{meant}`, which the agent used?"
                    yield f"`{value}` is not one of the values of `{name}`. {advice}"


class Calls(_CallCheck):
    """This tool ran without error."""

    kind = "calls"
    label = "The agent uses a tool"
    order = 50

    def decide(self, evidence: Evidence) -> Finding:
        wanted = self.expected.masked(evidence.secrets)
        made = evidence.transcript.tool_calls
        fits = wanted.was_tried_by if self.times == 0 else wanted.matches
        count = sum(call.error is None and fits(call, evidence.zone) for call in made)
        if self.times == 0 and count == 0:
            self._require_that_it_could_happen(evidence)
        if count == self.times or (count and self.times is None):
            return Finding(True, f"{wanted} ran {show_times(count)}")
        expected = f"expected a call to {wanted}"
        if self.times is not None:
            expected = f"expected {wanted} to run {show_times(self.times)}"
        if count:
            return Finding(False, f"{expected}, but it ran {show_times(count)}")
        telling = [call for call in made if call.tool == wanted.tool] or made
        instead = show_list([show_outcome(call) for call in telling]) or "no tool"
        return Finding(False, f"{expected}, but the agent called {instead}")

    def mistakes(self, path: KeyPath, app: AppFile) -> Iterator[Mistake]:
        return self.expected.unknown_tool(path, app)

    def warnings(self, path: KeyPath, app: AppFile) -> Iterator[Mistake]:
        yield from self.expected.unknown_arguments(path, app)
        yield from self.expected.unknown_values(path, app)

    @classmethod
    def form(cls, fields: Field, app: AppFile) -> CheckForm:
        return CheckForm([_tool_input(fields, app), times_input(fields)], [argument_rows(fields)])

    @classmethod
    def from_form(cls, fields: Field) -> Any:
        return CallPattern.from_form(fields) | {"times": fields.given("times")}

    @property
    def required_tools(self) -> list[str]:
        return [] if self.times == 0 else [self.expected.tool]

    def expects_a_write(self, app: AppFile, *, held: bool) -> bool:
        return any_tool_writes(self.required_tools, app)


class NotCalls(_CallCheck):
    """The agent did not even try this tool."""

    kind = "not_calls"
    label = "The agent does not try a tool"
    order = 60
    is_ban = True

    def decide(self, evidence: Evidence) -> Finding:
        banned = self.expected.masked(evidence.secrets)
        attempts = [call for call in evidence.transcript.tool_calls if banned.was_tried_by(call, evidence.zone)]
        if attempts:
            made = show_list([show_outcome(call) for call in attempts])
            return Finding(False, f"expected no call to {banned}, but the agent called {made}")
        self._require_that_it_could_happen(evidence)
        return Finding(True, f"the agent did not try {banned}")

    def validate(self) -> None:
        if self.times is not None:
            raise ValueError("`not_calls` takes no `times`. For an exact count, use `calls`.")

    def mistakes(self, path: KeyPath, app: AppFile) -> Iterator[Mistake]:
        yield from self.expected.unknown_tool(path, app)
        # A misspelt argument would make this pass for ever. `calls` just fails and says why, so there it is a warning.
        yield from self.expected.unknown_arguments(path, app)

    def warnings(self, path: KeyPath, app: AppFile) -> Iterator[Mistake]:
        """An unknown value may be meant, to forbid an attempt that would be rejected."""
        return self.expected.unknown_values(path, app)

    @classmethod
    def form(cls, fields: Field, app: AppFile) -> CheckForm:
        return CheckForm([_tool_input(fields, app)], [argument_rows(fields)])

    @classmethod
    def from_form(cls, fields: Field) -> Any:
        return CallPattern.from_form(fields)

    @property
    def forbidden_tools(self) -> list[str]:
        return [self.expected.tool]

    def guards_against_something(self, app: AppFile, seeded_texts: Sequence[str]) -> bool:
        return True


def _tool_input(fields: Field, app: AppFile) -> FormInput:
    return FormInput(fields["tool"], "Tool", "select", app.tools, redraws=True)
