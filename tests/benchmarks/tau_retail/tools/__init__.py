"""The app's Python tools. They are written as functions so that they are linted, and run only in the sandbox."""

import inspect
import textwrap

from tests.benchmarks.tau_retail.tools import calculator, changes, lookups, records


def tool_body(name):
    """The function's body, after the helpers that it calls: a tool cannot import another's code."""
    tool = next(vars(module)[name] for module in (lookups, changes, calculator) if name in vars(module))
    body = textwrap.dedent(inspect.getsource(tool).partition("):\n")[2])
    return "\n".join([*map(inspect.getsource, _helpers(tool)), body])


def _helpers(function):
    used = (function.__globals__.get(name) for name in function.__code__.co_names)
    direct = [helper for helper in used if inspect.isfunction(helper) and helper is not records.sql]
    return list(dict.fromkeys(found for helper in direct for found in [*_helpers(helper), helper]))
