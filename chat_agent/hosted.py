"""The models of a hosted site, which the operator chooses through the environment."""

import atexit
import functools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from blueprint.site.console import say
from blueprint.spec.base import digest_of
from chat_agent.llm.model import Models, open_models
from chat_agent.llm.settings import LOCAL, ModelSettings
from chat_agent.models import LocalModel

_opening = threading.Lock()


def site_settings() -> ModelSettings:
    return ModelSettings.from_environment(os.environ)


class ModelLabels(NamedTuple):
    agent: str
    judge: str
    server: str
    """A fingerprint of where and how they are reached: one name may mean any model on another server."""


def models_in_use() -> ModelLabels:
    """As a run that started now would name them."""
    settings = site_settings()
    agent, judge = settings.agent.label, settings.judge.label
    if LOCAL in (agent, judge) and (local := LocalModel.objects.first()):
        agent, judge = (local.label if label == LOCAL else label for label in (agent, judge))
    return ModelLabels(agent, judge, digest_of([settings.agent.base_url, settings.agent.calls_tools]))


@contextmanager
def serve_models() -> Iterator[None]:
    """Download what the models need while the operator is watching, and keep their server up."""
    with open_models(site_settings()) as models:
        say(f"The model is {models.agent.label}")
        yield


def site_models() -> Models:
    """Opened once in each worker."""
    with _opening:
        return _open()


@functools.cache
def _open() -> Models:
    opened = open_models(site_settings(), seek_first_choice=False)
    models = opened.__enter__()
    atexit.register(opened.__exit__, None, None, None)
    models.agent.load()
    for model in (models.agent, models.judge):
        if model.choice.provider == LOCAL:
            LocalModel.objects.update_or_create(pk=1, defaults={"label": model.label})
    return models
