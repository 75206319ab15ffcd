"""The surroundings in which a worker runs an app's evals."""

import os
import threading

from django.conf import settings

from blueprint.runtime.http.web_settings import WebSettings
from blueprint.store.app_secrets import eval_secrets
from blueprint.store.databases import key_of
from chat_agent.billing.charging import Billing
from chat_agent.billing.model_source import ModelSource
from chat_agent.llm.types import Meter
from evals.targets.environment import RunEnvironment


def environment_for(source: ModelSource, billing: Billing, cancelled: threading.Event) -> RunEnvironment:
    return RunEnvironment(
        settings.TRIAL_DATABASE_URL,
        source.open(),
        eval_secrets(billing.app),
        WebSettings.from_environment(os.environ),
        cancelled,
        Meter(cancelled, payer=billing),
        app_key=key_of(billing.app),
    )
