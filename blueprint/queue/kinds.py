"""The kinds of work that workers do, and one worker's hold on one piece."""

import threading
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from blueprint.queue.models import Work

STOPPED_BY_OPERATOR = "Greenroom was stopped"


@dataclass(frozen=True, eq=False)
class WorkKind:
    """A table of work, and how a worker does one of its rows."""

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
    """Matches the rows that someone has asked to stop."""
    can_start: Callable[[], Q] = Q
    """Matches the queued rows that this worker is able to do."""
    is_background: bool = False
    """Nobody waits at a page for it. Such work has slots apart, and stays out of the `work_` metrics."""

    @property
    def rows(self) -> QuerySet[Any]:
        return self.model._default_manager.order_by()

    @property
    def ready(self) -> QuerySet[Any]:
        """The rows that may be claimed now."""
        return self.rows.filter(self.can_start(), status="queued", touched_at__lte=Now())


@dataclass(eq=False)
class Claim:
    """One worker's hold on one row of work."""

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
