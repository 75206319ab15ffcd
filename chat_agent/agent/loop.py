"""One conversation with a model that acts through tools: an app's agent, or Build."""

from collections.abc import Callable, Sequence
from typing import Generic, Protocol, TypeVar

from blueprint.common.text import clean_text
from blueprint.runtime.app import ToolOutcome
from blueprint.runtime.secrets import Secrets
from blueprint.runtime.values import dump_json
from chat_agent.agent.transcript import Asker, Message, ToolCall, Transcript
from chat_agent.llm.model import Model
from chat_agent.llm.types import BadAnswer, Briefing, Meter, ToolRequest

AfterCall = Callable[[ToolCall, ToolOutcome], None]
AfterStep = Callable[[Sequence[ToolCall]], None]
"""Takes the calls of one answer, before their results go back. It may raise, to end the turn there."""


class Subject(Protocol):
    """Who the model plays."""

    briefing: Briefing
    secrets: Secrets
    max_steps: int

    def call(self, request: ToolRequest) -> ToolOutcome: ...


S = TypeVar("S", bound=Subject)


class OutOfSteps(Exception):
    pass


class Conversation(Generic[S]):
    def __init__(
        self, subject: S, model: Model, meter: Meter, earlier: Transcript | None = None, memory: str = ""
    ) -> None:
        """To go on with a conversation, give its transcript, which is then added to, and its `memory()`."""
        self.subject = subject
        self.transcript = earlier or Transcript()
        self.outcomes: list[tuple[int, ToolOutcome]] = []
        """Each tool call's turn and outcome, unmasked. What becomes of its outbound calls is up to the caller."""
        self.turn = self.transcript.turns
        self._secrets = subject.secrets
        self._chat = model.start_chat(subject.briefing, meter, memory)
        self._results: list[str] = []
        """Of the calls that have ended in the model's last answer."""
        self._aside: str | None = None

    def say(
        self, text: str, after_call: AfterCall | None = None, after_step: AfterStep | None = None, asker: Asker = "user"
    ) -> str:
        """Play one turn and give the reply. Raises ModelError or OutOfSteps, keeping the record so far."""
        self.turn += 1
        text = self._secrets.mask_text(clean_text(text))
        self.transcript.messages.append(Message(turn=self.turn, role=asker, text=text))
        step, steps = self._chat.say(text), 1
        if not step.requests and not step.text.strip():
            raise BadAnswer("The model's answer was empty: it held no reply and no tool call.")
        while step.requests:
            self._results = []
            asides = [step.text.strip() or None] + [None] * (len(step.requests) - 1)
            calls = [
                self._run(request, aside, after_call) for request, aside in zip(step.requests, asides, strict=True)
            ]
            if after_step:
                after_step(calls)
            if steps == self.subject.max_steps:
                raise OutOfSteps(
                    f"The agent ran out of steps: it made {steps} model calls (max_steps) without replying."
                )
            step, steps = self._chat.give_results(self._results), steps + 1
        reply = self._secrets.mask_text(step.text)
        self.transcript.messages.append(Message(turn=self.turn, role="assistant", text=reply))
        return reply

    def memory(self) -> str:
        return self._chat.memory()

    def memory_with_results(self) -> str:
        """As `memory`, for a subject whose calls stand once they end. The model is told which ended, and how."""
        return self._chat.memory(self._results)

    def supposing(self, tool: str, outcome: ToolOutcome) -> tuple[Transcript, str]:
        """The transcript and `memory_with_results` as they will be if the call under way ends like this."""
        transcript = Transcript(**{name: list(items) for name, items in self.transcript})
        call = transcript.add_call(self.turn, tool, outcome, self._secrets, self._aside)
        return transcript, self._chat.memory([*self._results, _result_of(call)])

    def _run(self, request: ToolRequest, aside: str | None, after_call: AfterCall | None) -> ToolCall:
        self._aside = aside
        outcome = self.subject.call(request)
        self.outcomes.append((self.turn, outcome))
        call = self.transcript.add_call(self.turn, request.name, outcome, self._secrets, aside)
        self._results.append(_result_of(call))
        if after_call:
            after_call(call, outcome)
        return call


def _result_of(call: ToolCall) -> str:
    return dump_json(call.result if call.error is None else {"error": call.error})
