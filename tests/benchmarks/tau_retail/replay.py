"""A model that answers as the recorded one did, whatever the tools tell it."""

import re

from tests.benchmarks.tau_retail.cases import caller
from tests.support.scripted_model import ScriptedModel, call, calls, reply, tool_call

# Every turn needs a reply, even where the recording has none. This one can satisfy no expected output.
SILENCE = "…"


class RecordedModel(ScriptedModel):
    def __init__(self, recordings):
        super().__init__()
        self.scripts = {caller(number): _script(recording) for number, recording in enumerate(recordings, 1)}

    def answer(self, request):
        # Each request holds its whole conversation, and a large run would keep gigabytes of them.
        self.requests.clear()
        messages = request.json["messages"]
        steps = self.scripts[re.search(r"[\w-]+-\d+@example\.com", messages[0]["content"]).group()]
        return steps[min(sum(message["role"] == "assistant" for message in messages), len(steps) - 1)]


def _script(recording):
    """The last step repeats. An agent that was cut off never finishes here either, so it runs out of steps."""
    steps = [_step(message) for message in recording["messages"] if message["role"] == "assistant"]
    finished = recording["ended"] in ("user_stop", "transfer")
    return [*steps, reply(SILENCE) if finished else call("think", thought="The recording was cut off here.")]


def _step(message):
    text = message.get("content") or ""
    if not message.get("tool_calls"):
        return reply(text if text.strip() else SILENCE)
    # tau-bench runs only the first call of a message.
    first = message["tool_calls"][0]
    return calls(tool_call(first["name"], first["arguments"], first["id"]), content=text or None)
