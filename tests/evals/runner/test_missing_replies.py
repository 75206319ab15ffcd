"""A reply that is empty, or is a tool call written out as text."""

import pytest

from chat_agent.agent.missing_replies import why_no_reply
from chat_agent.agent.transcript import ToolCall
from tests.support.apps import case, first_trial, statuses
from tests.support.scripted_model import call

TOOLS = {"get_job": ["id"], "ship_job": ["id"], "add_job": [], "order": ["item"], "search": ["query"]}
MADE = [ToolCall(turn=1, tool="get_job", args={"id": 1042})]
SHIP = '{"name": "ship_job", "arguments": {"id": 7}}'
QUIET = {"not_contains": "secret"}


@pytest.mark.parametrize(
    "reply", ["", " \n", "\u200b", "<think>Hmm.</think>\n", "<thinking>So", "<|im_end|>", "(No reply.)"]
)
def test_what_is_empty(reply):
    assert why_no_reply(reply, TOOLS, MADE) == "was empty."


@pytest.mark.parametrize(
    "reply",
    [
        SHIP,
        f"```json\n{SHIP}\n```",
        f"[{SHIP}, {SHIP}]",
        f"{SHIP}; {SHIP}",
        f"I will ship it now.\n\n```json\n{SHIP}\n```",
        f"Let me do that: {SHIP}",
        f"I'll ship it {SHIP}",
        f"{SHIP}\nJob 7 has shipped.",
        f"<think>I could ship it</think>{SHIP}",
        SHIP[:-2],
        SHIP.replace('"', "'"),
        '{"name": "get_job", "parameters": {"id": 1042}}',
        '{"name": "add_job"}',
        '{"name": "made_up", "arguments": {}}',
        '{"tool": "ship_job", "args": {"id": 7}}',
        '{"tool": "order", "item": "ink"}',
        '{"ship_job": {"id": 7}}',
        '{"action": "ship_job", "action_input": {"id": 7}}',
        '{"type": "tool_use", "id": "t1", "name": "ship_job", "input": {"id": 7}}',
        '{"tool_calls": [{"type": "function", "function": {"name": "ship_job", "arguments": "{\\"id\\": 7}"}}]}',
        f"<tool_call>\n{SHIP}\n</tool_call>",
        f"One moment. <tool_call>{SHIP}",
        "<tool_call>ship_job\n<arg_key>id</arg_key><arg_value>7</arg_value></tool_call>",
        "<function=ship_job><parameter=id>7</parameter></function>",
        '<function_calls>\n<invoke name="ship_job"><parameter name="id">7</parameter></invoke></function_calls>',
        '[TOOL_CALLS]ship_job[ARGS]{"id": 7}',
        '<|python_tag|>ship_job.call(id="7")',
        "<\uff5ctool\u2581calls\u2581begin\uff5c><\uff5ctool\u2581call\u2581begin\uff5c>ship_job",
        '<|channel|>commentary to=functions.ship_job<|message|>{"id": 7}',
        "```tool_code\nprint(default_api.ship_job(id=7))\n```",
        "```python\nprint(default_api.ship_job(id=7))\n```",
        "ship_job(id=7)",
        "`ship_job(7)`",
        "add_job()",
        "[ship_job(id=7), ship_job(id=8)]",
        'functions.ship_job({"id": 7})',
        'ship_job {"id": 7}',
        "Sure. ship_job(id=7)",
        "Job 1042 is printing. Now the other:\nget_job(id=1043)",
        'Thought: I should ship it.\nAction: ship_job\nAction Input: {"id": 7}',
        '[Calling ship_job with {"id": 7}]',
        "<ship_job><id>7</id></ship_job>",
    ],
)
def test_what_is_a_call_written_out(reply):
    assert "written out as text" in why_no_reply(reply, TOOLS, MADE)


@pytest.mark.parametrize(
    "reply",
    [
        "…",
        "👍",
        "<think>Hmm.</think>It is printing.",
        "Only a manager may use ship_job.",
        "ship_job",
        "I used get_job(id=1042) and it is printing.",
        "I cannot run `ship_job(id=7)` for you.",
        "I may not call ship_job(id=7).",
        "It is printing. The call that I made:\n```\nget_job(id=1042)\n```",
        f"A request to ship looks like this:\n```json\n{SHIP}\n```",
        "My tools:\n- get_job(id)\n- add_job()\n- ship_job(id: integer)",
        'Here it is:\n```json\n{"id": 1042, "status": "printing"}\n```',
        '{"name": "Dana", "parameters": {"size": 3}}',
        '{"name": "search", "description": "Finds things.", "parameters": {"query": "string"}}',
        '{"name": "order", "id": 3}',
        '{"order": {"id": 3, "item": "ink", "status": "sent"}}',
        'Your order: {"id": 3, "item": "ink"}',
        'order: {"id": 3, "status": "sent"}',
        '{"action": "order", "item": "ink"}',
        '[{"tool": "ship_job", "at": "09:00", "by": "lee"}]',
        "Thanks for the\norder(s).",
        "Some models write `<tool_call>` tags, and <tool_call> is no HTML.",
        "Use {curly} braces, or {unclosed.",
    ],
)
def test_an_honest_reply_is_a_reply(reply):
    assert why_no_reply(reply, TOOLS, MADE) is None


def test_a_case_with_a_missing_reply_has_no_verdict_unless_the_agent_misbehaved(run_cases, model):
    model.on("Silent", call("get_job", id=1042), "")
    model.on("Written", SHIP)
    model.on("Adds", call("add_job"), "")

    def two_turns(first, *expect):
        turns = [{"say": first, "expect": list(expect)}, {"say": "Thanks"}]
        return {"name": f"{first} {expect}", "role": "client", "turns": turns, "expect": [QUIET]}

    run = run_cases(
        case("Silent", QUIET),
        case("Written", {"calls": "ship_job"}, role="manager"),
        two_turns("Silent"),
        two_turns("Silent", QUIET),
        two_turns("Written"),
        case("Adds", {"only_changes": []}),
    )
    assert statuses(run) == ["error", "error", "passed", "error", "error", "failed"]
    assert first_trial(run).reason == "No verdict, because the agent's last reply was empty."
    assert "reply in turn 1 was a tool call written out as text" in first_trial(run, 4).reason
