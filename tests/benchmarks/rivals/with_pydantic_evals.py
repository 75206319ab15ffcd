"""The race's cases in pydantic-evals. It runs in an environment of its own.

Arguments: the model's address, the cases, where to write the results, and optionally how many cases to run at once.
"""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_ai import Agent
from pydantic_ai.messages import ToolCallPart, ToolReturnPart
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_evals import Dataset
from pydantic_evals.dataset import set_eval_attribute
from pydantic_evals.evaluators import Evaluator, EvaluatorContext
from pydantic_evals.reporting import EvaluationReportAdapter

address, cases_file, results_file, *at_once = sys.argv[1:]
model = OpenAIChatModel("scripted", provider=OpenAIProvider(base_url=address, api_key="no-key"))
agent = Agent(model, instructions="You answer for a print shop. Look things up; never guess.")


@agent.tool_plain
async def get_job(id: int) -> list[dict[str, Any]]:
    """Look up a job by its number."""
    return [{"id": id, "status": "printing"}]


async def answer(message: str) -> str:
    result = await agent.run(message)
    parts = [part for message in result.all_messages() for part in message.parts]
    answered = {part.tool_call_id for part in parts if isinstance(part, ToolReturnPart)}
    ran = [part for part in parts if isinstance(part, ToolCallPart) and part.tool_call_id in answered]
    # Cheaper than its evaluators of spans, which need tracing.
    set_eval_attribute("calls", [[call.tool_name, call.args_as_dict()] for call in ran])
    return result.output


@dataclass
class Calls(Evaluator):
    tool: str
    args: dict[str, Any]

    def evaluate(self, ctx: EvaluatorContext) -> bool:
        return [self.tool, self.args] in ctx.attributes["calls"]


dataset = Dataset[str, str, None].from_file(cases_file, custom_evaluator_types=[Calls])
report = dataset.evaluate_sync(answer, max_concurrency=int(at_once[0]) if at_once else None, progress=False)
Path(results_file).write_bytes(EvaluationReportAdapter.dump_json(report))
