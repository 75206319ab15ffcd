"""What a run needs."""

import threading
from dataclasses import dataclass, field

from blueprint.runtime.http.web_settings import WebSettings
from blueprint.runtime.secrets import Secrets
from blueprint.spec.models import Blueprint
from chat_agent.llm.model import Models
from chat_agent.llm.types import Meter
from evals.judge.judge import Judge
from evals.spec.models import EvalSet


@dataclass(frozen=True)
class RunEnvironment:
    """The surroundings, which are the same for every set."""

    server_url: str = field(repr=False)
    models: Models
    secrets: Secrets
    web: WebSettings
    cancelled: threading.Event = field(default_factory=threading.Event)
    spent: Meter = field(default_factory=lambda: Meter(threading.Event()))
    """Everything that was used on this bench so far."""
    app_key: str | None = None
    """Names a hosted app, whose trials may then share a migrated template."""

    def meter(self) -> Meter:
        return Meter(self.cancelled, whole=self.spent)

    @property
    def judge(self) -> Judge:
        return Judge(lambda: self.models.judge, self.secrets, self.cancelled, self.spent)


@dataclass(frozen=True)
class RunPlan:
    blueprint: Blueprint
    eval_set: EvalSet
    environment: RunEnvironment
    repeat: int
