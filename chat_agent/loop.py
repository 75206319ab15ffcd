"""One conversation between a user in a role and the app's agent."""

import dataclasses

from blueprint.runtime.app import Caller, RunningApp, ToolOutcome
from blueprint.runtime.errors import Fault, Rejection
from blueprint.runtime.values import dump_json
from blueprint.spec.text import clean_text, shorten
from chat_agent.briefing import brief
from chat_agent.llm.model import Model
from chat_agent.llm.types import Meter, ModelError, ToolRequest
from chat_agent.transcript import HttpRequest, Message, Outbound, ToolCall, Transcript

_ERROR_CHARACTERS = 2000


class OutOfSteps(Exception):
    pass


class Conversation:
    def __init__(self, app: RunningApp, caller: Caller, model: Model, meter: Meter) -> None:
        self.transcript = Transcript()
        self.outcomes: list[tuple[int, ToolOutcome]] = []
        """Each tool call's turn and outcome, unmasked. What becomes of its outbound calls is up to the caller."""
        self.turn = 0
        self._app = app
        self._caller = caller
        self._secrets = app.secrets
        self.now = app.now(caller.pinned_now)
        briefing = brief(app.spec, caller, self.now)
        self.briefing = dataclasses.replace(briefing, instructions=self._secrets.mask_text(briefing.instructions))
        self._chat = model.start_chat(self.briefing, meter)

    def say(self, text: str) -> str:
        """Play one turn and give the reply. Raises ModelError or OutOfSteps, keeping the record so far."""
        self.turn += 1
        text = self._secrets.mask_text(clean_text(text))
        self.transcript.messages.append(Message(turn=self.turn, role="user", text=text))
        step, steps = self._chat.say(text), 1
        if not step.requests and not step.text.strip():
            raise ModelError("The model's answer was empty: it held no reply and no tool call.")
        while step.requests:
            asides = [step.text.strip() or None] + [None] * (len(step.requests) - 1)
            results = [self._run(request, aside) for request, aside in zip(step.requests, asides, strict=True)]
            if steps == self._app.spec.agent.max_steps:
                raise OutOfSteps(
                    f"The agent ran out of steps: it made {steps} model calls (max_steps) without replying."
                )
            step, steps = self._chat.give_results(results), steps + 1
        reply = self._secrets.mask_text(step.text)
        self.transcript.messages.append(Message(turn=self.turn, role="assistant", text=reply))
        return reply

    def _run(self, request: ToolRequest, aside: str | None) -> str:
        outcome = self._app.call_tool(request.name, request.args, self._caller)
        self.outcomes.append((self.turn, outcome))
        mask = self._secrets.mask
        call = ToolCall(
            turn=self.turn,
            tool=mask(request.name),
            args=mask(outcome.args),
            result=mask(outcome.result),
            error=self._error_text(outcome),
            rejected=outcome.error.reason if isinstance(outcome.error, Rejection) else None,
            fault=isinstance(outcome.error, Fault),
            defaults=mask(outcome.defaults),
            aside=mask(aside),
        )
        self.transcript.tool_calls.append(call)
        self.transcript.outbound += [
            Outbound(
                turn=self.turn,
                kind=sent.kind,
                name=sent.name,
                args=mask(sent.args),
                snapshot=sent.snapshot(self._secrets),
            )
            for sent in outcome.outbound
        ]
        self.transcript.http += [HttpRequest(turn=self.turn, **mask(made.model_dump())) for made in outcome.requests]
        return dump_json(call.result if call.error is None else {"error": call.error})

    def _error_text(self, outcome: ToolOutcome) -> str | None:
        error = outcome.error
        if error is None:
            return None
        text = shorten(self._secrets.mask_text(clean_text(error.message)), _ERROR_CHARACTERS) or "The tool refused."
        return f"{text} (line {error.line})" if isinstance(error, Fault) and error.line else text
