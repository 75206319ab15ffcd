"""The surroundings in which a worker runs an app's evals."""

import os

from django.conf import settings

from blueprint.app_secrets import eval_secrets
from blueprint.models import App
from blueprint.runtime.web_settings import WebSettings
from chat_agent.hosted import site_models
from evals.runner.plan import Bench


def bench_for(app: App) -> Bench:
    return Bench(
        settings.TRIAL_DATABASE_URL, site_models(), eval_secrets(app), WebSettings.from_environment(os.environ)
    )
