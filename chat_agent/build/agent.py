"""Build: a conversation in which the model changes a draft, within a budget of retries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from blueprint.common.text import plural
from blueprint.runtime.app import ToolOutcome
from blueprint.runtime.errors import Rejection
from blueprint.runtime.secrets import Secrets
from blueprint.runtime.tools.arguments import parse_arguments
from chat_agent.agent.loop import AfterCall, Conversation, OutOfSteps
from chat_agent.agent.missing_replies import holds_written_call
from chat_agent.agent.transcript import Asker, ToolCall, Transcript
from chat_agent.build import guides
from chat_agent.build.catalog import ActionCatalog, Call, Scope
from chat_agent.build.draft import Draft
from chat_agent.build.proof import Proof, prove
from chat_agent.build.reading import show_draft
from chat_agent.build.throwaways import ThrowawayDatabases
from chat_agent.llm.model import Model
from chat_agent.llm.types import BadAnswer, Briefing, Meter, ModelError, ToolRequest

RETRIES = 8
MOST_STEPS = 40
LONGEST_REQUEST = 20_000
_MOST_PROBLEMS_TOLD = 20

Ending = Literal["replied", "repeated", "out_of_retries", "out_of_steps", "bad_answer", "outage"]


@dataclass(frozen=True)
class Request:
    text: str
    scope: Scope = ()
    background: str = ""
    """What else the model should know, such as the failed case that is to be fixed."""
    retries: int = RETRIES
    """How often refused calls, or a draft that cannot land, may go back to the model."""
    described: bool = True
    """Whether the actions are offered with their descriptions."""


@dataclass(frozen=True)
class BuildAnswer:
    draft: Draft
    calls: list[Call]
    """The accepted calls that changed the draft. Replayed on the draft as it was, they give this one."""
    ending: Ending
    trouble: str | None
    """Why Build did not finish."""
    proof: Proof | None
    """None for a draft that changes nothing."""
    retries_used: int
    last_refused: list[ToolCall]
    """Refused calls that the model did not follow with any other."""
    transcript: Transcript
    memory: str


class _Drafter:
    """The agent that the loop runs for Build. Its tools are the catalog's actions, which change `draft`."""

    max_steps = MOST_STEPS

    def __init__(self, catalog: ActionCatalog, draft: Draft, request: Request, secrets: Secrets, model: Model) -> None:
        self._catalog = catalog
        self._scope = request.scope
        self.draft = draft
        self.secrets = secrets
        self.calls: list[Call] = []
        situation = secrets.mask_text(situation_of(draft, request))
        instructions = [guides.WHAT_AN_APP_IS, guides.HOW_TO_WORK, *guidance(catalog, request.scope), situation]
        offers = catalog.offers(request.scope, described=request.described)
        needs_examples = catalog.actions_in(request.scope) if not model.choice.calls_tools else ()
        examples = [example for example in guides.EXAMPLES if example.tool in needs_examples]
        self.briefing = Briefing("\n\n".join(instructions), offers, examples, situation)

    def call(self, request: ToolRequest) -> ToolOutcome:
        outcome = ToolOutcome()
        try:
            outcome.args = parse_arguments(request.args)
            after, outcome.result = self._catalog.apply(self.draft, request.name, outcome.args, self._scope)
        except Rejection as rejection:
            outcome.error = rejection
        else:
            if after != self.draft:
                self.calls.append((request.name, outcome.args))
            self.draft = after
        return outcome


class _Stop(Exception):
    def __init__(self, ending: Ending, trouble: str | None = None) -> None:
        self.ending = ending
        self.trouble = trouble


class _Budget:
    """Counts the retries of one request, and ends the turn when they are spent or the model repeats itself."""

    def __init__(self, retries: int) -> None:
        self._retries = retries
        self.used = 0
        self._last: list[Call] = []
        self.last_refused: list[ToolCall] = []

    def spend(self, cause: str) -> None:
        if self.used == self._retries:
            after = f" after {self.used} {'retry' if self.used == 1 else 'retries'}" if self.used else ""
            raise _Stop("out_of_retries", f"Build stopped{after}: {cause}.")
        self.used += 1

    def review(self, calls: Sequence[ToolCall]) -> None:
        made = [(call.tool, call.args) for call in calls]
        self.last_refused = [call for call in calls if call.rejected]
        refused = len(self.last_refused)
        if refused:
            self.spend(f"{plural(refused, 'call')} in its last answer {'was' if refused == 1 else 'were'} refused")
        elif made == self._last:
            # A small model that is done will often repeat itself for ever, and never reply.
            raise _Stop("repeated")
        self._last = made


@dataclass(frozen=True)
class Build:
    catalog: ActionCatalog
    throwaways: ThrowawayDatabases
    model: Model

    def ask(
        self,
        draft: Draft,
        request: Request,
        meter: Meter,
        earlier: Transcript | None = None,
        memory: str = "",
        after_call: AfterCall | None = None,
    ) -> BuildAnswer:
        """`earlier` is added to as the turn goes. Raises Cancelled or DatabaseUnavailable."""
        drafter = _Drafter(self.catalog, draft, request, self.throwaways.secrets, self.model)
        budget = _Budget(request.retries)
        conversation = Conversation(drafter, self.model, meter.part("build"), earlier, memory)
        text = request.text
        asker: Asker = "user"
        while True:
            stop = _play(conversation, text, asker, budget, after_call)
            proof = None if drafter.draft.is_empty else prove(drafter.draft, self.catalog, self.throwaways)
            # A draft that was left broken earlier is no reason to act on a mere question.
            if stop.trouble or not (proof and proof.problems and drafter.calls):
                break
            try:
                budget.spend("the draft cannot land")
            except _Stop as spent:
                stop = spent
                break
            text = _objection(proof)
            asker = "greenroom"
        return BuildAnswer(
            drafter.draft,
            drafter.calls,
            stop.ending,
            stop.trouble,
            proof,
            budget.used,
            budget.last_refused,
            conversation.transcript,
            conversation.memory(),
        )


def guidance(catalog: ActionCatalog, scope: Scope) -> list[str]:
    parts = catalog.parts_in(scope)
    paragraphs = [f"{part.label}. {part.guide}" for part in parts]
    if any(part.key in ("tools", "hooks", "evals") for part in parts):
        paragraphs.append(guides.PYTHON)
    return paragraphs


def situation_of(draft: Draft, request: Request) -> str:
    limit = f"This request may change only: {', '.join(request.scope)}. If it needs more, say so in your reply."
    return "\n\n".join(filter(None, [show_draft(draft), request.background, limit if request.scope else ""]))


def _play(
    conversation: Conversation, text: str, asker: Asker, budget: _Budget, after_call: AfterCall | None
) -> _Stop:
    try:
        reply = conversation.say(text, after_call, budget.review, asker)
    except _Stop as stop:
        return stop
    except OutOfSteps:
        return _Stop("out_of_steps", f"Build stopped: it had not finished after {MOST_STEPS} model calls.")
    except ModelError as error:
        cause = conversation.subject.secrets.mask_error(str(error))
        return _Stop("bad_answer" if isinstance(error, BadAnswer) else "outage", cause)
    actions = {offer.name: offer.schema["properties"] for offer in conversation.subject.briefing.tools}
    if holds_written_call(reply, actions, conversation.transcript.tool_calls):
        return _Stop("bad_answer", "Build stopped: the model wrote an action out as text, so it was not made.")
    return _Stop("replied")


def _objection(proof: Proof) -> str:
    problems = "\n".join(f"- {problem}" for problem in proof.problems[:_MOST_PROBLEMS_TOLD])
    return f"The draft cannot land yet. Put these right. Calling an action again replaces what it did.\n{problems}"
