"""Plays a recording again through the one runner. The tools really run, but no model and no web is asked."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from urllib.parse import unquote

from blueprint.runtime.app import Caller, RunningApp, ToolOutcome
from blueprint.runtime.errors import Rejection
from blueprint.runtime.http.web_settings import CannedAnswer, WebRequest
from blueprint.runtime.postgres.databases import Database
from chat_agent.llm.model import Model, Models
from chat_agent.llm.settings import ModelChoice
from chat_agent.llm.types import Briefing, Chat, Meter, Step, ToolRequest
from evals.results.records import CheckResult, Recording, Trial, WebAnswer
from evals.runner.case import play_case
from evals.spec.models import Case, Turn
from evals.targets.aliases import Aliases
from evals.targets.environment import RunPlan
from evals.targets.seeding import web_of


@dataclass(frozen=True)
class Replayed:
    recording: Recording
    decided: dict[str, CheckResult]
    outcomes: list[ToolOutcome]
    """One for each recorded call, unmasked."""

    @property
    def invented_answers(self) -> int:
        """How many web requests had no recorded answer."""
        return sum(request.invented for outcome in self.outcomes for request in outcome.requests)


class Stage(RunningApp):
    """An app whose calls follow a recording."""

    def __init__(self, plan: RunPlan, database: Database, aliases: Aliases, clock: datetime | None) -> None:
        """An unpinned clock runs on from `clock`. With None it is the real one."""
        super().__init__(plan.blueprint, database, plan.environment.secrets, web_of(plan), plan.environment.cancelled)
        self.aliases = aliases
        self._plan = plan
        self._behind = datetime.now(UTC) - clock if clock else timedelta()
        self._heard: list[WebAnswer] = []
        self._recorded = Recording()
        self._lost: int | None = None
        self._is_sabotaged = False
        self._outcomes: list[ToolOutcome] = []

    @contextmanager
    def fork(self) -> Iterator["Stage"]:
        """A copy as this one is now, which is dropped afterwards."""
        copy = self.copy_database()
        with Stage(self._plan, copy, self.aliases.copy(), None) as stage:
            stage._behind, stage._heard = self._behind, list(self._heard)
            stage.resume()
            yield stage
        copy.lease.drop(copy)

    def now(self, pinned: datetime | None) -> datetime:
        return super().now(pinned or datetime.now(UTC) - self._behind)

    def replay(self, case: Case, recorded: Trial, *, lost: int | None = None) -> Replayed:
        """The call at `lost` answers and sends as usual, and its writes are not kept."""
        self._recorded, self._lost, self._outcomes = recorded, lost, []
        self._heard += recorded.web_answers
        if recorded.now and not case.now:
            # Never back, or a row that an earlier case wrote would lie in the future.
            self._behind = min(self._behind, datetime.now(UTC) - super().now(recorded.now))
        actor = _Actor(recorded, self)
        plan = replace(self._plan, environment=replace(self._plan.environment, models=Models(actor, actor)))
        return Replayed(*play_case(plan, self, _as_it_was_played(case, recorded)), self._outcomes)

    def call_tool(self, name: str, sent_args: object, caller: Caller) -> ToolOutcome:
        index, usual_web, tables = len(self._outcomes), self._web, self._capture.tables
        recorded, args = self._recorded.tool_calls[index], self.aliases.applied(sent_args)
        waiting = [answer for answer in self._recorded.web_answers if answer.call == index]
        self._web = replace(usual_web, recorded=partial(self._answer, waiting))
        if recorded.rejected:
            # Arguments that could not be read were recorded as none, with which the tool might now run.
            outcome = ToolOutcome(args=args, error=Rejection(recorded.rejected, recorded.error or ""))
        elif index == self._lost:
            outcome = self._attempt(name, args, caller, self._web, partial(self._connection.transaction, keep=False))
            outcome.events, self._capture.tables, self._is_sabotaged = [], tables, True
        else:
            outcome = super().call_tool(name, args, caller)
        self._web = usual_web
        self.aliases.learn(recorded.result, self.secrets.mask(outcome.result), is_sabotaged=self._is_sabotaged)
        self._outcomes.append(outcome)
        return outcome

    def _answer(self, waiting: list[WebAnswer], request: WebRequest) -> CannedAnswer | None:
        """This call's own answers go in order, because an address may hold a moment or a new id.

        With a write lost, a call may also ask what only an earlier one had to.
        """
        address = unquote(self.secrets.mask_text(request.url))
        own, earlier = ([each for each in among if each.method == request.method] for among in (waiting, self._heard))

        def at_the_address(answers: list[WebAnswer]) -> list[WebAnswer]:
            return [each for each in answers if self.aliases.applied(unquote(each.url)) == address]

        if not (found := at_the_address(own) or own or at_the_address(earlier[::-1])):
            return None
        if own:
            waiting.remove(found[0])
        return CannedAnswer.model_construct(url=request.url, status=found[0].status, text=found[0].text)


class _Actor(Model):
    """Says and calls what the agent did."""

    def __init__(self, recorded: Trial, stage: Stage) -> None:
        super().__init__(ModelChoice("a recording", "recording", "recording"))
        self._turns, self._stage = iter(recorded.exchanges), stage
        self._reply = ""

    def start_chat(self, briefing: Briefing, meter: Meter, memory: str = "") -> Chat:
        return self

    def say(self, text: str) -> Step:
        turn = next(self._turns)
        self._reply = turn["assistant"].text if "assistant" in turn else ""
        if not turn["calls"]:
            return self.give_results([])
        asides = "\n".join(call.aside for call in turn["calls"] if call.aside)
        return Step(asides, [ToolRequest(call.tool, call.args) for call in turn["calls"]])

    def give_results(self, results: Sequence[str]) -> Step:
        return Step(self._stage.aliases.applied(self._reply))

    def memory(self, results: Sequence[str] | None = None) -> str:
        return ""


def can_be_replayed(recorded: Trial) -> bool:
    """A file that was edited may have lost a message, or have a call in no turn."""
    turns = range(1, len(recorded.exchanges) + 1)
    asked = [message.turn for message in recorded.messages if message.role == "user"]
    called = [call.turn for call in recorded.tool_calls]
    in_order = [exchange["number"] for exchange in recorded.exchanges] == asked == list(turns)
    return in_order and called == sorted(called) and set(called) <= set(turns)


def _as_it_was_played(case: Case, recorded: Trial) -> Case:
    """With a simulated user's messages written out."""
    said = [message.text for message in recorded.messages if message.role == "user"]
    turns = [Turn.model_construct(say=text, expect=()) for text in said]
    _ = case.checks
    return case.model_copy(update={"goal": None, "say": None, "turns": tuple(turns)})
