"""The environment in which a worker runs an app's evals, and its record of the web requests that really went out."""

import os
import threading
import uuid
from contextlib import suppress

from django.conf import settings
from django.db import IntegrityError

from blueprint.queue.db_pool import persistently
from blueprint.runtime.http.web_settings import WebSettings
from blueprint.store.app_secrets import eval_secrets
from blueprint.store.databases import key_of
from chat_agent.billing.charging import Billing
from chat_agent.billing.model_source import ModelSource
from chat_agent.llm.types import Meter
from evals.results.records import SentRequest, without_repeats
from evals.store.models import Job, StoredRequest, StoredRun
from evals.targets.environment import RunEnvironment


def environment_for(
    source: ModelSource, billing: Billing, cancelled: threading.Event, **sender: StoredRun | Job
) -> RunEnvironment:
    """`sender` is `run=` or `job=`, with which each request that really goes out is stored."""

    def store(request: SentRequest, key: uuid.UUID) -> None:
        # It is stored already, or the run has been deleted.
        with suppress(IntegrityError):
            StoredRequest.objects.create(**sender, key=key, request_json=request.model_dump_json())

    environment = RunEnvironment(
        settings.TRIAL_DATABASE_URL,
        source.open(),
        eval_secrets(billing.app),
        WebSettings.from_environment(os.environ),
        cancelled,
        Meter(cancelled, payer=billing),
        app_key=key_of(billing.app),
    )
    return environment.reporting_sent(lambda request: persistently(store, request, uuid.uuid4()))


def sent_by(sender: StoredRun | Job) -> list[SentRequest]:
    stored = sender.sent_requests.order_by("pk").values_list("request_json", flat=True)
    return without_repeats(map(SentRequest.model_validate_json, stored))
