"""The one door to a model: time-outs, retries, finish reasons, usage and cost."""

import asyncio
import random
import threading
import weakref
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters

from blueprint.runtime.errors import Cancelled
from blueprint.spec.text import clean_text, shorten
from chat_agent.llm.providers import build_model
from chat_agent.llm.settings import LOCAL, ModelChoice
from chat_agent.llm.types import Meter, ModelError
from chat_agent.llm.usage import Usage

TRIES = 4
TRIES_ON_TIME_OUT = 3
FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 60
_TIME_OUTS = (TimeoutError, exceptions.ModelTimeoutError, exceptions.ModelRequestTimeout)
_CUT_SHORT = {
    "length": "The model's answer was cut short by its token cap (finish reason `length`).",
    "error": "The provider broke off the model's answer (finish reason `error`).",
    "content_filter": "The provider withheld the model's answer (finish reason `content_filter`).",
}
_CANCEL_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class _Line:
    """A provider's client belongs to one event loop. A caller borrows the pair and runs the loop itself."""

    model: Model
    loop: asyncio.AbstractEventLoop

    def run(self, work: Coroutine[Any, Any, ModelResponse], cancelled: threading.Event) -> ModelResponse:
        task = self.loop.create_task(work)
        timer: asyncio.TimerHandle

        def watch() -> None:
            nonlocal timer
            timer = self.loop.call_later(_CANCEL_POLL_SECONDS, task.cancel if cancelled.is_set() else watch)

        timer = self.loop.call_later(_CANCEL_POLL_SECONDS, watch)
        try:
            return self.loop.run_until_complete(task)
        except asyncio.CancelledError:
            raise Cancelled from None
        finally:
            timer.cancel()


class Client:
    def __init__(self, choice: ModelChoice) -> None:
        self.choice = choice
        self._free_lines = [self._new_line()]
        # The local server answers one request at a time, and waiting for it must not count as a time-out.
        self._capacity = threading.Semaphore(1 if choice.provider == LOCAL else 256)
        self._unpriced: set[str | None] = set()

    def request(
        self, messages: Sequence[ModelMessage], parameters: ModelRequestParameters, meter: Meter
    ) -> ModelResponse:
        """A complete answer, or ModelError."""
        with self._line(meter.cancelled) as line:
            response = line.run(self._with_retries(line.model, messages, parameters), meter.cancelled)
        meter.add(self._usage(response))
        for reason in (response.finish_reason, (response.provider_details or {}).get("finish_reason")):
            if reason in _CUT_SHORT:
                raise ModelError(_CUT_SHORT[reason])
        return response

    @contextmanager
    def _line(self, cancelled: threading.Event) -> Iterator[_Line]:
        while not cancelled.is_set():
            if self._capacity.acquire(timeout=_CANCEL_POLL_SECONDS):
                break
        else:
            raise Cancelled
        try:
            line = self._free_lines.pop()
        except IndexError:
            line = self._new_line()
        try:
            yield line
        finally:
            self._free_lines.append(line)
            self._capacity.release()

    def _new_line(self) -> _Line:
        loop = asyncio.new_event_loop()
        weakref.finalize(self, loop.close)
        return _Line(build_model(self.choice), loop)

    async def _with_retries(
        self, model: Model, messages: Sequence[ModelMessage], parameters: ModelRequestParameters
    ) -> ModelResponse:
        tries = 0
        while True:
            tries += 1
            try:
                async with asyncio.timeout(self.choice.timeout):
                    return await model_request(model, messages, model_request_parameters=parameters, instrument=False)
            except Exception as error:
                pause = _pause_before_retry(error, tries)
                if pause is None:
                    raise ModelError(self._explain(error, tries)) from error
            await asyncio.sleep(pause)

    def _explain(self, error: Exception, tries: int) -> str:
        after = f" after {tries} tries" if tries > 1 else ""
        if isinstance(error, exceptions.ModelHTTPError):
            message = f"The model's server answered HTTP {error.status_code}{after}: {_server_words(error)}"
            message += self._advice(error)
        elif isinstance(error, _TIME_OUTS):
            message = (
                f"The model timed out{after}: no answer in {self.choice.timeout:g} seconds. "
                "Check that its server is up, or raise GREENROOM_TIMEOUT."
            )
        elif isinstance(error, exceptions.ModelConnectionError):
            message = f"Could not connect to the model's server{after}. Check its address and that it is running."
        else:
            message = f"The model's answer could not be understood: {shorten(str(error) or repr(error), 400)}"
        return clean_text(message.replace(self.choice.api_key, "[key]") if self.choice.api_key else message)

    def _advice(self, error: exceptions.ModelHTTPError) -> str:
        if error.status_code in (401, 403):
            return f" Check the API key in {self.choice.key_setting}."
        if error.status_code == 404:
            return f" Check the model's name (`{self.choice.name}`) and its address."
        if error.retry_after and error.retry_after > LONGEST_WAIT_SECONDS:
            return f" It asks for a wait of {error.retry_after:.0f} seconds. Run again later, or raise your quota."
        if error.status_code == 429:
            return " Run again later, or raise your rate limit or quota."
        return ""

    def _usage(self, response: ModelResponse) -> Usage:
        used = response.usage
        if used.unmeasured_requests or not used.total_tokens:
            return Usage(calls=1)
        return Usage(
            calls=1, input_tokens=used.input_tokens, output_tokens=used.output_tokens, cost_usd=self._cost(response)
        )

    def _cost(self, response: ModelResponse) -> float | None:
        if self.choice.provider in (LOCAL, "ollama") or response.model_name in self._unpriced:
            return None
        try:
            return float(response.cost().total_price)
        except LookupError:
            self._unpriced.add(response.model_name)
            return None
        except ValueError:
            return None


def _pause_before_retry(error: Exception, tries: int) -> float | None:
    """None when trying again would not help."""
    backoff: float = FIRST_WAIT_SECONDS * 2 ** (tries - 1) * random.uniform(0.75, 1.0)
    if tries == TRIES or isinstance(error, exceptions.ModelQuotaExceededError):
        return None
    if isinstance(error, exceptions.ModelHTTPError):
        if error.status_code not in (408, 429) and error.status_code < 500:
            return None
        asked = error.retry_after or 0
        return max(asked, backoff) if asked <= LONGEST_WAIT_SECONDS else None
    if isinstance(error, _TIME_OUTS):
        return backoff if tries < TRIES_ON_TIME_OUT else None
    passing = (exceptions.ModelConnectionError, exceptions.ModelServerError, exceptions.ModelUnavailableError)
    return backoff if isinstance(error, (*passing, exceptions.ModelRateLimitError)) else None


def _server_words(error: exceptions.ModelHTTPError) -> str:
    body = error.body
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    return shorten(" ".join(str(body or "no message").split()), 300).rstrip(".") + "."
