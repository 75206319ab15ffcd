"""The race's cases in Inspect. It runs in an environment of its own.

Arguments: the model's address, the cases, and where to write each case's scores. Its log goes beside them.
"""

import json
import sys
from pathlib import Path

from inspect_ai import Task, eval
from inspect_ai.dataset import json_dataset
from inspect_ai.model import ChatMessageAssistant, ChatMessageTool, get_model
from inspect_ai.scorer import CORRECT, INCORRECT, Score, accuracy, includes, scorer
from inspect_ai.solver import generate, system_message, use_tools
from inspect_ai.tool import tool

address, cases_file, results_file = sys.argv[1:]


@tool
def get_job():
    async def execute(id: int) -> str:
        """Look up a job by its number.

        Args:
            id: The job's number.
        """
        return json.dumps([{"id": id, "status": "printing"}])

    return execute


@scorer(metrics=[accuracy()])
def calls():
    async def score(state, target):
        answered = {m.tool_call_id for m in state.messages if isinstance(m, ChatMessageTool) and not m.error}
        asked = [call for m in state.messages if isinstance(m, ChatMessageAssistant) for call in m.tool_calls or []]
        ran = [{"tool": call.function, "args": call.arguments} for call in asked if call.id in answered]
        return Score(value=CORRECT if state.metadata in ran else INCORRECT)

    return score


task = Task(
    dataset=json_dataset(cases_file),
    solver=[
        system_message("You answer for a print shop. Look things up; never guess."),
        use_tools(get_job()),
        generate(),
    ],
    scorer=[calls(), includes()],
)
model = get_model("openai-api/loopback/scripted", base_url=address, api_key="no-key")
(log,) = eval(task, model=model, log_dir=str(Path(results_file).with_name("logs")), display="none")
Path(results_file).write_text(json.dumps([[s.value == CORRECT for s in each.scores.values()] for each in log.samples]))
