"""Keeps, with a run or a job, the web requests that really went out."""

import uuid
from contextlib import suppress

from django.db import IntegrityError

from blueprint.queue.db_pool import persistently
from evals.results.records import SentRequest
from evals.runner.sent import reporting_sent, without_repeats
from evals.store.models import Job, StoredRequest, StoredRun
from evals.targets.environment import RunEnvironment


def keeping_sent(environment: RunEnvironment, **sender: StoredRun | Job) -> RunEnvironment:
    """`sender` is `run=` or `job=`."""

    def keep(request: SentRequest, key: uuid.UUID) -> None:
        # It is stored already, or the run has been deleted.
        with suppress(IntegrityError):
            StoredRequest.objects.create(**sender, key=key, request_json=request.model_dump_json())

    return reporting_sent(environment, lambda request: persistently(keep, request, uuid.uuid4()))


def sent_by(sender: StoredRun | Job) -> list[SentRequest]:
    stored = sender.sent_requests.order_by("pk").values_list("request_json", flat=True)
    return without_repeats(map(SentRequest.model_validate_json, stored))
