"""What each further case costs, on a model that answers at once.

Run: python -m tests.benchmarks.case_cost
"""

import asyncio
import time
from statistics import median

from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelRequest, UserPromptPart

from blueprint.spec.folder import write_folder
from chat_agent.llm.providers import build_model
from chat_agent.llm.settings import ModelSettings
from tests.benchmarks.harness import against, workbench
from tests.support.apps import app_files, case
from tests.support.scripted_model import call

CASES = 200
ROUNDS = 5
KINDS = {
    "a SQL look-up": (
        [call("get_job", id=1042), "It is printing."],
        [{"calls": {"tool": "get_job", "args": {"id": 1042}}}, {"contains": "printing"}],
    ),
    "a Python write, a notification and a query check": (
        [call("ship_job", id=1042), "It has shipped."],
        [{"sends": "job_shipped"}, {"query": {"sql": "select status from jobs", "equals": "shipped"}}],
    ),
}


def bare_model_calls(model):
    """Milliseconds for a case's two model calls through pydantic-ai alone: the floor on this machine."""
    library = build_model(ModelSettings.from_environment(model.environment).agent)

    async def once():
        started = time.perf_counter()
        await model_request(library, [ModelRequest([UserPromptPart("Hello")])])
        return time.perf_counter() - started

    async def many():
        return [await once() for _ in range(2 * CASES)]

    return 2000 * median(asyncio.run(many()))


def main():
    with workbench() as bench:
        print(f"Two model calls through pydantic-ai alone: {bare_model_calls(bench.model):.1f} ms")
        for kind, (script, checks) in KINDS.items():
            bench.model.otherwise = script
            times, peak = {1: [], CASES: []}, 0
            for size in times:
                cases = [case(f"Message {number}", *checks, role="manager") for number in range(size)]
                write_folder(bench.folder / str(size), app_files(sets={"set": {"cases": cases}}))
            bench.greenroom("run", bench.folder / "1")
            for size in [1, CASES] * ROUNDS:
                measured = bench.greenroom("run", bench.folder / str(size), "--json", bench.folder / "results.json")
                assert measured.exit_status == 0
                times[size].append(measured.seconds)
                peak = max(peak, measured.megabytes)
            one, many = median(times[1]), median(times[CASES])
            each = (many - one) / (CASES - 1) * 1000
            print(f"Each case is {kind}. Medians of {ROUNDS}:")
            print(f"  1 case {one:.2f} s, {CASES} cases {many:.2f} s")
            print(f"  each further case {each:.1f} ms", against("15 ms", each <= 15))
            print(f"  peak memory {peak:.0f} MB", against("under 200 MB", peak < 200))


if __name__ == "__main__":
    main()
