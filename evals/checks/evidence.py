"""What a check is given, and what it gives back."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any
from zoneinfo import ZoneInfo

from blueprint.common.text import plural
from blueprint.runtime.changes.net_effect import Change
from chat_agent.agent.transcript import Transcript


class EvidenceKind(StrEnum):
    """What a target can show of a case. A check that needs what its target lacks has no verdict."""

    REPLIES = "the agent's replies"
    CALLS = "tool calls"
    ROWS = "changes to rows"
    OUTBOUND = "outbound calls"
    DATABASE = "a live database"


@dataclass(frozen=True)
class Evidence:
    transcript: Transcript
    """One turn, or the whole conversation."""
    changes: list[Change]
    zone: ZoneInfo


@dataclass(frozen=True)
class Finding:
    held: bool
    detail: str
    invented: tuple[dict[str, Any], ...] = ()
    unconfirmed: bool = False


class CannotCheck(Exception):
    """The check could not run, so it has neither held nor failed."""

    def __init__(self, message: str, raw_answer: str | None = None) -> None:
        super().__init__(message)
        self.raw_answer = raw_answer


def show_times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count) or plural(count, "time")


def show_list(items: list[str]) -> str:
    return "; ".join(items[:5]) + (f"; and {len(items) - 5} more" if len(items) > 5 else "")
