"""Every model call goes through here: time-outs, retries, finish reasons, usage and cost."""

import asyncio
import random
import threading
import weakref
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings

from blueprint.runtime.errors import Cancelled
from chat_agent.llm.failures import LONGEST_WAIT_SECONDS, TIME_OUTS, asks_for_responses, explain, root_of
from chat_agent.llm.finish import is_the_models_doing, why_cut_short
from chat_agent.llm.http_client import BadBody, ModelHttpClient
from chat_agent.llm.settings import LOCAL, LONGEST_ANTHROPIC_ANSWER, ModelChoice
from chat_agent.llm.types import BadAnswer, Meter, ModelError
from chat_agent.llm.usage import Usage, tokens_in

TRIES = 4
TRIES_ON_TIME_OUT = 3
FIRST_WAIT_SECONDS = 0.5
_CANCEL_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class _Connection:
    """A provider's client and the event loop that it belongs to. A thread borrows one, and runs the loop itself."""

    model: Callable[[bool], Model]
    """Takes whether to use OpenAI's Responses API whatever the model's name."""
    loop: asyncio.AbstractEventLoop

    def run(self, work: Coroutine[Any, Any, ModelResponse], cancelled: threading.Event) -> ModelResponse:
        task = self.loop.create_task(work)
        while not task.done():
            self.loop.run_until_complete(asyncio.wait([task], timeout=_CANCEL_POLL_SECONDS))
            if cancelled.is_set() and not task.cancelling():
                task.cancel()
        if task.cancelled():
            raise Cancelled
        return task.result()


@dataclass
class _ModelCall:
    messages: Sequence[ModelMessage]
    parameters: ModelRequestParameters
    abandoned: int = 0
    """Tries that were cancelled or timed out. A provider may bill them all the same."""

    async def send(self, model: Model) -> ModelResponse:
        return await model_request(model, self.messages, model_request_parameters=self.parameters, instrument=False)


class Client:
    def __init__(self, choice: ModelChoice) -> None:
        self.choice = choice
        self._use_responses = False
        self._free_connections = [self._new_connection()]
        # The local server answers one request at a time, and waiting for it must not count as a time-out.
        self._capacity = threading.Semaphore(1 if choice.provider == LOCAL else 256)
        self._unpriced: set[str | None] = set()

    def request(
        self, messages: Sequence[ModelMessage], parameters: ModelRequestParameters, meter: Meter
    ) -> ModelResponse:
        """A complete answer, or ModelError."""
        used = settle = None
        call = _ModelCall(messages, parameters)
        if meter.payer:
            length = _likely_length(messages, parameters)
            settle = meter.payer.hold(self.choice, meter.purpose or "agent", length, meter.cancelled)
        try:
            with self._borrow_connection(meter.cancelled) as connection:
                response = connection.run(self._with_retries(connection, call), meter.cancelled)
            used = self._usage(response)
            meter.add(used)
        finally:
            if settle:
                settle(used, call.abandoned)
        problem = why_cut_short(response, self.choice.provider)
        if problem:
            raise BadAnswer(problem) if is_the_models_doing(response) else ModelError(problem)
        return response

    @contextmanager
    def _borrow_connection(self, cancelled: threading.Event) -> Iterator[_Connection]:
        while not cancelled.is_set():
            if self._capacity.acquire(timeout=_CANCEL_POLL_SECONDS):
                break
        else:
            raise Cancelled
        try:
            connection = self._free_connections.pop()
        except IndexError:
            connection = self._new_connection()
        try:
            yield connection
        finally:
            self._free_connections.append(connection)
            self._capacity.release()

    def _new_connection(self) -> _Connection:
        loop = asyncio.new_event_loop()
        weakref.finalize(self, loop.close)
        connection = _Connection(cache(partial(_build_model, self.choice)), loop)
        # Built now, so that loading its library is no part of a call's time.
        connection.model(self._use_responses)
        return connection

    async def _try_once(self, connection: _Connection, call: _ModelCall) -> ModelResponse:
        """Behind a base URL, only the server's refusal shows that a model needs the Responses API."""
        use_responses = self._use_responses
        try:
            return await call.send(connection.model(use_responses))
        except exceptions.ModelHTTPError as error:
            if use_responses or not asks_for_responses(error):
                raise
            refusal = error
        try:
            response = await call.send(connection.model(True))
        except exceptions.ModelHTTPError as error:
            # A gateway may pass the refusal on and have no such API itself.
            if error.status_code in (404, 405):
                raise refusal from None
            raise
        self._use_responses = True
        return response

    async def _with_retries(self, connection: _Connection, call: _ModelCall) -> ModelResponse:
        tries = 0
        while True:
            tries += 1
            try:
                async with asyncio.timeout(self.choice.timeout):
                    return await self._try_once(connection, call)
            except asyncio.CancelledError:
                call.abandoned += 1
                raise
            except Exception as raised:
                error = root_of(raised)
                if isinstance(error, TIME_OUTS):
                    call.abandoned += 1
                pause = _pause_before_retry(error, tries)
                if pause is None:
                    tools = [tool.name for tool in call.parameters.function_tools]
                    # The cause is left out of tracebacks, because a server may echo the key.
                    raise ModelError(explain(error, tries, self.choice, tools)) from None
            await asyncio.sleep(pause)

    def _usage(self, response: ModelResponse) -> Usage:
        used = response.usage
        if used.unmeasured_requests or not used.input_tokens:
            return Usage(calls=1)
        return Usage(
            calls=1, input_tokens=used.input_tokens, output_tokens=used.output_tokens, cost_usd=self._cost(response)
        )

    def _cost(self, response: ModelResponse) -> float | None:
        charged = (response.provider_details or {}).get("charged_usd")
        if charged is not None:
            return float(charged)
        if self.choice.provider in (LOCAL, "ollama") or response.model_name in self._unpriced:
            return None
        try:
            return float(response.cost().total_price)
        except LookupError:
            self._unpriced.add(response.model_name)
            return None
        except ValueError:
            return None


def _likely_length(messages: Sequence[ModelMessage], parameters: ModelRequestParameters) -> int:
    said = [getattr(part, "content", None) or getattr(part, "args", "") for each in messages for part in each.parts]
    told = [part.content for part in parameters.instruction_parts or ()]
    tools = [(tool.name, tool.description, tool.parameters_json_schema) for tool in parameters.function_tools]
    return tokens_in(str([told, tools, said]))


def _pause_before_retry(error: Exception, tries: int) -> float | None:
    """The seconds to wait, or None when trying again would not help."""
    backoff: float = FIRST_WAIT_SECONDS * 2 ** (tries - 1) * random.uniform(0.75, 1.0)
    if tries == TRIES or isinstance(error, exceptions.ModelQuotaExceededError):
        return None
    if isinstance(error, exceptions.ModelHTTPError):
        if error.status_code not in (408, 429) and error.status_code < 500:
            return None
        asked = error.retry_after or 0
        return max(asked, backoff) if asked <= LONGEST_WAIT_SECONDS else None
    if isinstance(error, TIME_OUTS):
        return backoff if tries < TRIES_ON_TIME_OUT else None
    passing = (exceptions.ModelConnectionError, exceptions.ModelServerError, exceptions.ModelUnavailableError)
    return backoff if isinstance(error, (*passing, exceptions.ModelRateLimitError, BadBody)) else None


def _build_model(choice: ModelChoice, use_responses: bool) -> Model:
    """Each provider's library is imported only when it is used. Its own retries are off, since `Client` retries."""
    transport = None
    if choice.private_hosts is not None:
        # Imported late: it needs `requests`, which takes a tenth of a second to load.
        from chat_agent.llm.guard import GuardedTransport

        transport = GuardedTransport(choice.private_hosts)
    http = ModelHttpClient(choice.timeout, transport)

    if choice.provider == "anthropic":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        anthropic = AsyncAnthropic(
            api_key=choice.api_key, base_url=choice.base_url, max_retries=0, timeout=choice.timeout, http_client=http
        )
        settings = ModelSettings(max_tokens=LONGEST_ANTHROPIC_ANSWER, cache=True)
        return AnthropicModel(choice.name, provider=AnthropicProvider(anthropic_client=anthropic), settings=settings)

    if choice.provider == "google":
        from google.genai.types import HttpRetryOptions
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        once = HttpRetryOptions(attempts=1)
        google = GoogleProvider(api_key=choice.api_key, base_url=choice.base_url, retry_options=once, http_client=http)
        return GoogleModel(choice.name, provider=google)

    from chat_agent.llm.openai_formats import build_openai_model

    return build_openai_model(choice, http, use_responses)
