"""Which queued work a worker takes next."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from django.db.models import Min
from django.db.models.functions import Now

from blueprint.queue.kinds import Claim, WorkKind


def claim_fairest(kinds: Sequence[WorkKind], last_served: Mapping[int, float], barred: Collection[int]) -> Claim | None:
    """The oldest work of the workspace that has least running anywhere, and among equals was served longest ago."""
    while True:
        waiting: list[tuple[int, datetime, WorkKind]] = []
        for kind in kinds:
            groups = kind.ready.values_list(kind.workspace).annotate(Min("touched_at"))
            waiting += [(workspace, since, kind) for workspace, since in groups if workspace not in barred]
        if not waiting:
            return None
        running: Counter[int] = Counter()
        for kind in kinds:
            running.update(kind.rows.filter(status="running").values_list(kind.workspace, flat=True))
        workspace, _, kind = min(waiting, key=lambda each: (running[each[0]], last_served.get(each[0], 0), each[1]))
        oldest = kind.ready.filter(**{kind.workspace: workspace}).order_by("touched_at", "pk")
        claim = Claim(kind, oldest.values_list("pk", flat=True).first(), workspace)
        # If another worker was quicker, choose again.
        if kind.ready.filter(pk=claim.key).update(status="running", claim=claim.token, touched_at=Now()):
            return claim
