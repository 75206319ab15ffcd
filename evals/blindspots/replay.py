"""Plays a recording again through the one runner. The tools really run, but no model and no web is asked."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from blueprint.runtime.app import Caller, RunningApp, ToolOutcome
from blueprint.runtime.databases import Database
from blueprint.runtime.errors import Rejection
from blueprint.runtime.web_settings import CannedAnswer
from chat_agent.llm.model import Model, Models
from chat_agent.llm.settings import ModelChoice
from chat_agent.llm.types import Briefing, Chat, Meter, Step, ToolRequest
from evals.results import CheckResult, Recording, Trial
from evals.runner.case import play_case
from evals.runner.plan import Plan
from evals.runner.setup import web_of
from evals.spec.models import Case, Turn

_GENERATED_ID = re.compile(r"(?=.*\d)[\w-]{8,}")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass(frozen=True)
class Replayed:
    recording: Recording
    decided: dict[str, CheckResult]
    outcomes: list[ToolOutcome]
    """One for each recorded call, unmasked."""


class Stage(RunningApp):
    """An app whose calls follow a recording."""

    def __init__(self, plan: Plan, database: Database, aliases: dict[str, str]) -> None:
        super().__init__(plan.blueprint, database, plan.bench.secrets, web_of(plan), plan.bench.cancelled)
        self._plan = plan
        self._aliases = dict(aliases)
        """Each random id in the recording, and the one that this database made in its place."""
        self._recorded = Recording()
        self._lost: int | None = None
        self._outcomes: list[ToolOutcome] = []

    @contextmanager
    def fork(self) -> Iterator["Stage"]:
        """A copy as this one is now, which is dropped afterwards."""
        copy = self.copy_database()
        with Stage(self._plan, copy, self._aliases) as stage:
            stage.resume()
            yield stage
        copy.lease.drop(copy)

    def replay(self, case: Case, recorded: Trial, *, lost: int | None = None) -> Replayed:
        """The call at `lost` answers and sends as usual, and its writes are not kept."""
        self._recorded, self._lost, self._outcomes = recorded, lost, []
        actor = _Actor(recorded, self)
        plan = replace(self._plan, bench=replace(self._plan.bench, models=Models(actor, actor)))
        return Replayed(*play_case(plan, self, _as_it_was_played(case, recorded)), self._outcomes)

    def call_tool(self, name: str, sent_args: object, caller: Caller) -> ToolOutcome:
        index, usual_web, tables = len(self._outcomes), self._web, self._capture.tables
        recorded, args = self._recorded.tool_calls[index], self.aliased(sent_args)
        self._web = replace(usual_web, canned_answers=(*self._answers(index), *usual_web.canned_answers))
        if recorded.rejected:
            # Arguments that could not be read were recorded as none, with which the tool might now run.
            outcome = ToolOutcome(args=args, error=Rejection(recorded.rejected, recorded.error or ""))
        elif index == self._lost:
            outcome = self._attempt(name, args, caller, self._web, partial(self._connection.transaction, keep=False))
            outcome.events, self._capture.tables = [], tables
        else:
            outcome = super().call_tool(name, args, caller)
        self._web = usual_web
        self._aliases |= _renamed_ids(recorded.result, outcome.result)
        self._outcomes.append(outcome)
        return outcome

    def aliased(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.aliased(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.aliased(item) for item in value]
        if isinstance(value, str) and self._aliases:
            return re.sub(r"[\w-]{8,}", lambda word: self._aliases.get(word.group(), word.group()), value)
        return value

    def _answers(self, index: int) -> Iterator[CannedAnswer]:
        for answer in self._recorded.web_answers:
            if answer.call == index:
                address = self.aliased(answer.url).partition("[secret]")[0]
                yield CannedAnswer.model_construct(
                    method=answer.method, url=address, status=answer.status, text=answer.text
                )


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
        return Step(self._stage.aliased(self._reply))

    def memory(self) -> str:
        return ""


def _as_it_was_played(case: Case, recorded: Trial) -> Case:
    """At the recorded moment, and with a simulated user's messages written out."""
    said = [message.text for message in recorded.messages if message.role == "user"]
    turns = [Turn.model_construct(say=text, expect=()) for text in said]
    _ = case.checks
    return case.model_copy(update={"now": recorded.now or case.now, "goal": None, "say": None, "turns": tuple(turns)})


def _renamed_ids(then: Any, now: Any) -> dict[str, str]:
    if isinstance(then, dict) and isinstance(now, dict):
        return _renamed_ids(list(then.values()), [now.get(key) for key in then])
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return {old: new for pair in zip(then, now, strict=True) for old, new in _renamed_ids(*pair).items()}
    are_ids = all(
        isinstance(each, str) and _GENERATED_ID.fullmatch(each) and not _DATE.match(each) for each in (then, now)
    )
    return {then: now} if are_ids and then != now else {}
