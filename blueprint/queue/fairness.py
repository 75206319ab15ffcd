"""Which queued work a worker takes next."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta

from django.db.models import Count, Min
from django.db.models.functions import Now

from blueprint.queue.kinds import Claim, WorkKind
from blueprint.queue.models import ACTIVE


def claim_fairest(
    kinds: Sequence[WorkKind], last_served: Mapping[int, float], barred: Collection[int], waited: timedelta
) -> Claim | None:
    """The oldest work of the workspace that has least running anywhere, and among equals was served longest ago."""
    while True:
        running: Counter[int] = Counter()
        waiting: list[tuple[int, datetime, WorkKind]] = []
        for kind in kinds:
            active = kind.rows.filter(status__in=ACTIVE).exclude(status="queued", touched_at__gt=Now() - waited)
            groups = active.values_list(kind.workspace, "status").annotate(Count("pk"), Min("touched_at"))
            for workspace, status, count, since in groups:
                if status == "running":
                    running[workspace] += count
                elif workspace not in barred:
                    waiting.append((workspace, since, kind))
        if not waiting:
            return None
        workspace, _, kind = min(waiting, key=lambda each: (running[each[0]], last_served.get(each[0], 0), each[1]))
        queued = kind.rows.filter(status="queued")
        oldest = queued.filter(**{kind.workspace: workspace}).order_by("touched_at", "pk")
        claim = Claim(kind, oldest.values_list("pk", flat=True).first(), workspace)
        # If another worker was quicker, choose again.
        if queued.filter(pk=claim.key).update(status="running", claim=claim.token, touched_at=Now()):
            return claim
