"""The models of a hosted site, which the operator chooses through the environment."""

import atexit
import functools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from blueprint.site.console import say
from chat_agent.llm.model import Models, open_models
from chat_agent.llm.settings import ModelSettings

_opening = threading.Lock()


def site_settings() -> ModelSettings:
    return ModelSettings.from_environment(os.environ)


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
    return models
