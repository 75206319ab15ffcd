"""One conversation between a user in a role and the app's agent."""

import dataclasses
from collections.abc import Callable

from blueprint.runtime.app import Caller, RunningApp, ToolOutcome
from blueprint.runtime.values import dump_json
from blueprint.spec.text import clean_text
from chat_agent.briefing import brief
from chat_agent.llm.model import Model
from chat_agent.llm.types import Meter, ModelError, ToolRequest
from chat_agent.transcript import Message, ToolCall, Transcript

AfterCall = Callable[[ToolCall, ToolOutcome], None]


class OutOfSteps(Exception):
    pass


class Conversation:
    def __init__(
        self,
        app: RunningApp,
        caller: Caller,
        model: Model,
        meter: Meter,
        earlier: Transcript | None = None,
        memory: str = "",
    ) -> None:
        """To go on with a conversation, give its transcript, which is then added to, and its `memory()`."""
        self.transcript = earlier or Transcript()
        self.outcomes: list[tuple[int, ToolOutcome]] = []
        """Each tool call's turn and outcome, unmasked. What becomes of its outbound calls is up to the caller."""
        self.turn = self.transcript.turns
        self._app = app
        self._caller = caller
        self._secrets = app.secrets
        self.now = app.now(caller.pinned_now)
        briefing = brief(app.spec, caller, self.now)
        self.briefing = dataclasses.replace(briefing, instructions=self._secrets.mask_text(briefing.instructions))
        self._chat = model.start_chat(self.briefing, meter, memory)

    def say(self, text: str, after_call: AfterCall | None = None) -> str:
        """Play one turn and give the reply. Raises ModelError or OutOfSteps, keeping the record so far."""
        self.turn += 1
        text = self._secrets.mask_text(clean_text(text))
        self.transcript.messages.append(Message(turn=self.turn, role="user", text=text))
        step, steps = self._chat.say(text), 1
        if not step.requests and not step.text.strip():
            raise ModelError("The model's answer was empty: it held no reply and no tool call.")
        while step.requests:
            asides = [step.text.strip() or None] + [None] * (len(step.requests) - 1)
            results = [
                self._run(request, aside, after_call) for request, aside in zip(step.requests, asides, strict=True)
            ]
            if steps == self._app.spec.agent.max_steps:
                raise OutOfSteps(
                    f"The agent ran out of steps: it made {steps} model calls (max_steps) without replying."
                )
            step, steps = self._chat.give_results(results), steps + 1
        reply = self._secrets.mask_text(step.text)
        self.transcript.messages.append(Message(turn=self.turn, role="assistant", text=reply))
        return reply

    def memory(self) -> str:
        return self._chat.memory()

    def _run(self, request: ToolRequest, aside: str | None, after_call: AfterCall | None) -> str:
        outcome = self._app.call_tool(request.name, request.args, self._caller)
        self.outcomes.append((self.turn, outcome))
        call = self.transcript.add_call(self.turn, request.name, outcome, self._secrets, aside)
        if after_call:
            after_call(call, outcome)
        return dump_json(call.result if call.error is None else {"error": call.error})
