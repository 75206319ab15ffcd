"""The models, secrets, web and database server that a run uses."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

from blueprint.runtime.http.web_settings import WebRequest, WebSettings
from blueprint.runtime.secrets import Secrets
from chat_agent.llm.model import Models
from chat_agent.llm.types import Meter
from evals.judge.judge import Judge
from evals.results.records import SentRequest


@dataclass(frozen=True)
class RunEnvironment:
    """What a command or a worker provides for its runs, whichever sets they are of."""

    server_url: str = field(repr=False)
    """The Postgres server on which throwaway databases are made."""
    models: Models
    secrets: Secrets
    web: WebSettings
    cancelled: threading.Event = field(default_factory=threading.Event)
    spent: Meter = field(default_factory=lambda: Meter(threading.Event()))
    """Counts every model call that is made in this environment."""
    app_key: str | None = None
    """Names a hosted app, whose trials may then share a migrated template."""

    def meter(self) -> Meter:
        return Meter(self.cancelled, whole=self.spent)

    @property
    def judge(self) -> Judge:
        return Judge(lambda: self.models.judge, self.secrets, self.cancelled, self.spent)

    def reporting_sent(self, report: Callable[[SentRequest], object]) -> Self:
        """A copy that reports each web request which really went out and may have changed something.

        Each is reported as it ends, so that those of a seed, or of a case that is then cancelled, are known too.
        """

        def on_sent(made: WebRequest) -> None:
            self.web.on_sent(made)
            mask = self.secrets.mask_text
            report(SentRequest(method=mask(made.method), url=mask(made.url), status=made.status, error=made.error))

        return replace(self, web=replace(self.web, on_sent=on_sent))
