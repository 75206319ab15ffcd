"""The kinds of work that workers do, and one worker's hold on one piece."""

import threading
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Q, QuerySet

from blueprint.queue.models import Work

STOPPED_BY_OPERATOR = "Greenroom was stopped"


@dataclass(frozen=True, eq=False)
class WorkKind:
    name: str
    model: type[Work]
    queue: str
    workspace: str
    """The lookup from a row to its workspace."""
    do: Callable[["Claim"], None]
    """Ends the row. It winds up soon after `claim.cancelled` is set."""
    break_off: Callable[[QuerySet[Any], str], None]
    """Ends running rows that nobody will finish. It is told what happened, as the start of a sentence."""
    stop_asked: Q = field(default_factory=Q)

    @property
    def rows(self) -> QuerySet[Any]:
        return self.model._default_manager.order_by()


@dataclass(eq=False)
class Claim:
    kind: WorkKind
    key: Any
    workspace_id: int
    token: uuid.UUID = field(default_factory=uuid.uuid4)
    cancelled: threading.Event = field(default_factory=threading.Event)
    news: Callable[[], dict[str, Any]] | None = None
    """Fields to store with each heartbeat."""

    @property
    def row(self) -> QuerySet[Any]:
        """Empty once the work has been ended by anyone."""
        return self.kind.rows.filter(pk=self.key, claim=self.token, status="running")


work_kinds: list[WorkKind] = []
"""Filled as the site starts."""
