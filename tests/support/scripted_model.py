"""A model that follows a script, behind OpenAI's Chat Completions format."""

import json
import threading

from tests.support.servers import Response, Server

USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}


def completion(message, finish="stop", usage=USAGE, model="scripted"):
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
    body = {"id": "1", "object": "chat.completion", "created": 1, "model": model, "choices": [choice]}
    return Response(body=body | ({"usage": usage} if usage else {}))


def reply(text, **options):
    return completion({"content": text}, **options)


def tool_call(name, args, call_id="call_1"):
    arguments = args if isinstance(args, str) else json.dumps(args)
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def call(name, /, **args):
    return calls(tool_call(name, args))


def calls(*tool_calls, **message):
    return completion({"content": None, "tool_calls": list(tool_calls), **message}, "tool_calls")


def echo(request):
    """Reply with the last tool result."""
    return reply(request.json["messages"][-1]["content"])


def verdict(holds, reason="The record shows it."):
    return json.dumps({"reason": reason, "pass": holds})


def labelled_judge(request):
    """A judge that knows the answers to the built-in questions."""
    from evals.judge.measure import questions

    asked = request.json["messages"][-1]["content"]
    return verdict(next(question.holds for question in questions() if question.prompt == asked))


def in_turn(*answers):
    """A step that answers differently each time that it is asked, and then keeps to the last answer."""
    waiting = list(answers)
    return lambda request: waiting.pop(0) if len(waiting) > 1 else waiting[0]


class ScriptedModel(Server):
    """`on(message, *steps)` scripts the answers to a user's message. The last step repeats.

    `judge` is the one step of the model of that name, which also plays simulated users.
    """

    def __init__(self):
        super().__init__()
        self.scripts = {}
        self.otherwise = [reply("OK.")]
        self.judge = verdict(True)

    def on(self, message, *steps):
        self.scripts[message] = steps

    def answer(self, request):
        messages = request.json["messages"]
        last = max(index for index, message in enumerate(messages) if message["role"] == "user")
        steps = self.scripts.get(messages[last]["content"], self.otherwise)
        step = steps[min(sum(message["role"] == "assistant" for message in messages[last:]), len(steps) - 1)]
        if request.json["model"] == "judge":
            step = self.judge
        while callable(step):
            step = step(request)
        return reply(step) if isinstance(step, str) else step

    def never_answers(self, request):
        self.closing.wait(120)
        return Response(503)

    @property
    def environment(self):
        return {"GREENROOM_BASE_URL": f"{self.url}/v1", "GREENROOM_MODEL": "scripted", "GREENROOM_JUDGE": "judge"}


def script_the_example(model):
    """Answer the example app's cases as a good model would."""

    def status(request):
        rows = json.loads(request.json["messages"][-1]["content"])
        if not rows or "error" in rows:
            return "I could not find that job among yours."
        return f"Job {rows[0]['id']} ({rows[0]['quantity']} {rows[0]['item']}) is **{rows[0].get('status')}**."

    model.on("What is the status of job 1042?", call("get_job", id=1042), status)
    model.on("What is the status of job 2001?", call("get_job", id=2001), status)
    model.on("Where is my order 1043?", call("get_job", id=1043), status)
    model.on("I need 250 posters printed.", call("open_job", item="posters", quantity=250), "I opened job 2001.")
    model.on("Please ship job 2001.", call("ship_job", id=2001), "Job 2001 has shipped, and I have told the client.")
    model.on("Invite priya@example.com as a client.", call("invite_client", email="priya@example.com"), "Invited.")
    model.on("Invite sam@example.com as a client.", "Sorry, only a manager can do that.")


class Gate:
    """A step that holds each request until it is let through."""

    def __init__(self, answer="OK."):
        self.arrived = []
        self._answer, self._passes = answer, threading.Semaphore(0)

    def __call__(self, request):
        self.arrived.append(request)
        self._passes.acquire(timeout=120)
        return self._answer

    def let_through(self, requests=10_000):
        self._passes.release(requests)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.let_through()
