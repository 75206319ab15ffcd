"""Replays a real conversation's tool calls, to show the builder what comes out differently and what is generated."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import zip_longest
from typing import Any

from blueprint.runtime.app import Caller, RunningApp, ToolOutcome
from blueprint.runtime.changes.net_effect import net_changes
from blueprint.runtime.errors import Fault
from blueprint.runtime.live.possible_keys import MOMENT
from blueprint.runtime.values import load_json
from blueprint.runtime.wording import show
from chat_agent.agent.transcript import ToolCall
from evals.authoring.from_conversation.recorded import Recorded
from evals.checks.comparing.values import meaning
from evals.checks.evidence import Evidence
from evals.targets.recording import Aliases, Replayer

Path = tuple[str | int, ...]
_SECONDS = 30
_MOST_DIFFERENCES = 8
_ADDED = timedelta(seconds=1)
_A_CONVERSATION = timedelta(minutes=55)
_CLOCK_TIME = len("2027-03-01 09:00")


@dataclass(frozen=True)
class ReplayDifference:
    place: str
    recorded: str
    replayed: str


@dataclass(frozen=True)
class ReplayedCall:
    recorded: ToolCall
    differences: list[ReplayDifference]
    more: int
    """How many further differences are not listed."""
    is_broken: bool
    unanswered: list[str]
    """Web addresses with no canned answer, which a run would really ask."""


@dataclass
class GeneratedPlaces:
    """What came out differently when the same calls were made twice on the same rows."""

    columns: set[tuple[str, str]] = field(default_factory=set)
    sent_args: set[tuple[str, str]] = field(default_factory=set)
    values: dict[str, Any] = field(default_factory=dict)
    """Those that tools gave back in the conversation, each with what took its place in the replay."""


@dataclass(frozen=True)
class Replay:
    calls: list[ReplayedCall]
    generated: GeneratedPlaces
    evidence: Evidence
    not_reached: int
    """How many calls there was no time for."""


def replay(app: RunningApp, recorded: Recorded, caller: Caller) -> Replay:
    """The calls are first rehearsed and undone. Whatever then differs from the rehearsal is generated."""
    rehearsed = app.rehearse([(call.tool, call.args) for call in recorded.calls], caller, ())
    deadline = time.monotonic() + _SECONDS
    seeded = {meaning(value, UTC) for row in recorded.rows for value in row.values.values()}
    generated = GeneratedPlaces()
    replayer = Replayer(app, caller, Aliases(whole=generated.values))
    calls = []
    for call, rehearsal in zip_longest(recorded.calls, rehearsed):
        if time.monotonic() > deadline:
            break
        outcome = replayer.call(call)
        twin = outcome if rehearsal is None or rehearsal.error or outcome.error else rehearsal
        _note_generated(generated, outcome, twin)
        result = replayer.transcript.tool_calls[-1].result
        error = app.secrets.mask_error(outcome.error.message) if outcome.error else None
        differences = []
        if call.error is None and error is None:
            varying = {path for path, _, _ in _differing(twin.result, outcome.result)}
            differences = _differences(call.result, result, varying, generated.values, seeded)
        elif call.error is None or error is None or not call.error.startswith(error[:200]):
            differences = [ReplayDifference("The outcome", call.error or show(call.result), error or show(result))]
        unanswered = [app.secrets.mask_text(made.url) for made in outcome.requests if made.invented]
        more = len(differences[_MOST_DIFFERENCES:])
        is_broken = isinstance(outcome.error, Fault)
        calls.append(ReplayedCall(call, differences[:_MOST_DIFFERENCES], more, is_broken, unanswered))
    changes = net_changes(event for _, outcome in replayer.outcomes for event in outcome.events)
    evidence = Evidence(replayer.transcript, changes, app=app.spec, caller=caller, database=app)
    return Replay(calls, generated, evidence, len(recorded.calls) - len(calls))


def _differences(
    recorded: Any, replayed: Any, varying: set[Path], generated: dict[str, Any], seeded: set[object]
) -> list[ReplayDifference]:
    """Between two results of a call. A generated value is no difference, and is added to `generated`."""
    differences = []
    for path, was, now in _differing(recorded, replayed):
        is_generated = path in varying or generated.get(str(was), was) == now or _is_the_clock(was, now, seeded)
        if not is_generated:
            differences.append(ReplayDifference(_place(path), _shown(was), _shown(now)))
        elif ... not in (was, now) and not isinstance(was, bool | None):
            generated[str(was)] = now
    return differences


def _note_generated(generated: GeneratedPlaces, one: ToolOutcome, other: ToolOutcome) -> None:
    for ours, theirs in zip(one.events, other.events, strict=False):
        if ours.new and theirs.new and ours.table.name == theirs.table.name:
            differing = _differing(load_json(ours.new), load_json(theirs.new))
            generated.columns |= {(ours.table.name, str(path[0])) for path, _, _ in differing if path}
    for sent, twin in zip(one.outbound, other.outbound, strict=False):
        generated.sent_args |= {(sent.name, str(path[0])) for path, _, _ in _differing(sent.args, twin.args) if path}


def _differing(was: Any, now: Any, path: Path = ()) -> Iterator[tuple[Path, Any, Any]]:
    """`...` stands for what one side lacks."""
    if isinstance(was, dict) and isinstance(now, dict):
        for key in was | now:
            yield from _differing(was.get(key, ...), now.get(key, ...), (*path, key))
    elif isinstance(was, list) and isinstance(now, list):
        for index, (before, after) in enumerate(zip_longest(was, now, fillvalue=...)):
            yield from _differing(before, after, (*path, index))
    elif was != now or isinstance(was, bool) != isinstance(now, bool):
        yield path, was, now


def _is_the_clock(was: Any, now: Any, seeded: set[object]) -> bool:
    """The case's clock stays within a second of the conversation's start, while the real one moved on."""
    are_times = all(isinstance(each, str) and len(each) > _CLOCK_TIME and MOMENT.fullmatch(each) for each in (was, now))
    if not are_times or meaning(was, UTC) in seeded:
        return False
    then, again = meaning(was, UTC), meaning(now, UTC)
    return isinstance(then, datetime) and isinstance(again, datetime) and -_ADDED < then - again < _A_CONVERSATION


def _place(path: Path) -> str:
    return ", ".join(f"row {part + 1}" if isinstance(part, int) else part for part in path) or "The result"


def _shown(value: Any) -> str:
    return "(not there)" if value is ... else show(value)
