import pytest

from blueprint.runtime.secrets import Secrets
from blueprint.runtime.web_settings import WebSettings
from chat_agent.llm import client
from chat_agent.llm.model import open_models
from chat_agent.llm.settings import ModelSettings
from evals.runner.plan import Bench


@pytest.fixture
def bench(postgres, model, monkeypatch):
    monkeypatch.setattr(client, "FIRST_WAIT_SECONDS", 0.001)
    with open_models(ModelSettings.from_environment(model.environment)) as models:
        yield Bench(postgres, models, Secrets({}, ""), WebSettings(frozenset({"127.0.0.1"})))
