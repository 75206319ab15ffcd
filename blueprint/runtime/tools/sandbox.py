"""Runs a builder's Python in a Monty worker, which can reach nothing but the functions we hand it."""

import atexit
import functools
import os
import re
import signal
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

import pydantic_monty as monty

from blueprint.common.text import clean_text, shorten
from blueprint.runtime import limits
from blueprint.runtime.errors import CodeError, Fault, Refusal, SandboxKilled
from blueprint.runtime.postgres.watchdog import Watchdog
from blueprint.runtime.tools.raises import REPORT, RaisedMessages, script_reporting_raises
from blueprint.runtime.values import size_of

HostFunctions = Mapping[str, Callable[..., Any]]

# A hook runs while its tool's worker waits, so a pool capped at the CPU count would deadlock.
_MAX_WORKERS = 1024
_LIMITS = monty.ResourceLimits(max_memory=limits.SANDBOX_MEMORY_BYTES, max_suspensions=10_000_000)
_pool_lock = threading.Lock()
_script = functools.lru_cache(maxsize=1024)(script_reporting_raises)
# Any other signal comes from outside the worker.
_CRASH_SIGNALS = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGTRAP)


@functools.cache
def _start_pool() -> monty.Monty:
    pool = monty.Monty(max_processes=_MAX_WORKERS).__enter__()
    atexit.register(pool.__exit__, None, None, None)
    return pool


def run_python(body: str, names: Mapping[str, Any], functions: HostFunctions, now: datetime, watchdog: Watchdog) -> Any:
    """Run `body` as a function of `names`.

    Of what a host function raises, the code can catch a Refusal (as ValueError), a TimeoutError and a
    ConnectionError. Anything else ends it, so that a fault cannot be swallowed.
    """
    with _pool_lock:
        pool = _start_pool()
    policy = monty.OSPolicy(datetime=now, timezone=str(now.tzinfo), sleep_system_max=1e9)
    sleep_limit = monty.ResourceLimits(max_total_sleep_secs=watchdog.seconds_left)
    raises = RaisedMessages()
    functions = {**functions, REPORT: raises.report}
    try:
        with pool.checkout(limits=_LIMITS | sleep_limit, os_policy=policy) as session:
            with watchdog.interrupting(functools.partial(_kill, session.worker_pid)):
                script = _script(body, tuple(names))
                step = session.feed_start(script, inputs=dict(names), print_callback=lambda stream, text: None)
                while not isinstance(step, monty.MontyComplete):
                    watchdog.check()
                    step = _answer(step, functions, script, raises)
            watchdog.check()
            return step.output
    except monty.MontyError as error:
        watchdog.check()
        raise _explain(error, raises) from error


def _answer(step: Any, functions: HostFunctions, script: str, raises: RaisedMessages) -> Any:
    if isinstance(step, monty.NameLookupSnapshot) and step.variable_name in functions:
        return step.resume(value=functions[step.variable_name])
    if not isinstance(step, monty.FunctionSnapshot) or step.is_os_function or step.function_name not in functions:
        return step.resume_auto()
    try:
        if size_of([step.args, step.kwargs], limits.QUERY_BYTES) > limits.QUERY_BYTES:
            raise Fault(f"{step.function_name}() was given too much: the limit is {limits.QUERY_BYTES:,} bytes.")
        return step.resume({"return_value": functions[step.function_name](*step.args, **step.kwargs)})
    except Refusal as refusal:
        raises.note_refusal(refusal)
        return step.resume({"exception": ValueError(refusal.message)})
    except TimeoutError as error:
        return step.resume({"exception": TimeoutError(str(error))})
    except ConnectionError as error:
        return step.resume({"exception": OSError(str(error))})
    except (Fault, TypeError) as error:
        if isinstance(error, Fault) and error.accident:
            raise
        wrong_call = f"{step.function_name}() was called wrongly: {str(error).rpartition('() ')[2]}."
        line = script.encode().count(b"\n", 0, step.position.start)
        raise Fault(error.message if isinstance(error, Fault) else wrong_call, line) from error


def _kill(pid: int | None) -> None:
    if pid is not None:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def _was_killed(error: monty.MontyError) -> bool:
    """Monty names the signal only in its message."""
    if not isinstance(error, monty.MontyCrashedError) or error.timed_out:
        return False
    named = re.search(r"signal: (\d+)", str(error))
    return named is not None and int(named[1]) not in _CRASH_SIGNALS


def _explain(error: monty.MontyError, raises: RaisedMessages) -> CodeError:
    if _was_killed(error):
        return SandboxKilled("The sandbox was stopped from outside, which is no fault of this code. Try again.")
    if not isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError):
        return Fault(f"The sandbox stopped: {error}")
    frames = error.traceback()
    line = max(frames[-1].line - 1, 1) if frames else None
    if isinstance(error.exception(), ValueError):
        message = error.display("msg")
        refusal = Refusal(_printable(message), line)
        refusal.accident = None if raises.was_meant(message) else "value_error"
        return refusal
    return Fault(_printable(error.display("type-msg")), line)


def _printable(message: str) -> str:
    return clean_text(shorten(message, limits.MESSAGE_CHARACTERS))
