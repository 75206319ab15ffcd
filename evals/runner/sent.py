"""The web requests that really left a run, and may have changed something."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

from blueprint.runtime.http.web_settings import WebRequest
from evals.results.records import SentRequest
from evals.targets.environment import RunEnvironment


def reporting_sent(environment: RunEnvironment, report: Callable[[SentRequest], object]) -> RunEnvironment:
    """Each is reported as it ends, so that those of a seed, or of a case that is then cancelled, are known too."""

    def on_sent(made: WebRequest) -> None:
        environment.web.on_sent(made)
        method, url = (environment.secrets.mask_text(text) for text in (made.method, made.url))
        report(SentRequest(method=method, url=url, status=made.status, error=made.error))

    return replace(environment, web=replace(environment.web, on_sent=on_sent))


def without_repeats(sent: Iterable[SentRequest]) -> list[SentRequest]:
    return [request.model_copy(update={"times": times}) for request, times in Counter(sent).items()]
