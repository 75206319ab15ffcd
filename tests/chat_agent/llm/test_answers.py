"""Finish reasons, usage and the shapes that answers really come in."""

import json

import pytest

from blueprint.runtime.errors import Rejection
from blueprint.runtime.tools.arguments import parse_arguments
from tests.support.model_formats import (
    ANTHROPIC,
    COMPATIBLE,
    GOOGLE,
    OPENAI,
    anthropic,
    google,
    output_text,
    responses,
)
from tests.support.scripted_model import calls, completion, reply
from tests.support.servers import Response

HALF = {"type": "text", "text": "It is"}
COMPATIBLE_ENDS = ["length", "model_length", "content_filter", "error", "abort", "insufficient_system_resource", "new"]
ANTHROPIC_ENDS = ["max_tokens", "model_context_window_exceeded", "refusal", "pause_turn", "new"]
GOOGLE_ENDS = ["MAX_TOKENS", "SAFETY", "RECITATION", "MALFORMED_FUNCTION_CALL", "OTHER", "FINISH_REASON_UNSPECIFIED"]


@pytest.mark.parametrize(
    ("kind", "answer", "words"),
    [
        *[(COMPATIBLE, reply("It is", finish=end), f"`{end}`") for end in COMPATIBLE_ENDS],
        *[(ANTHROPIC, anthropic(HALF, stop=end), f"`{end}`") for end in ANTHROPIC_ENDS],
        *[(GOOGLE, google({"text": "It is"}, finish=end), f"`{end}`") for end in GOOGLE_ENDS],
        *[
            (OPENAI, responses(output_text("It is"), status="incomplete", why=end), f"`{end or 'incomplete'}`")
            for end in ["max_output_tokens", "content_filter", "max_messages", None]
        ],
        (COMPATIBLE, completion({"refusal": "I will not."}), "It said: I will not."),
        (COMPATIBLE, reply(None, finish="tool_calls"), "missing its tool call"),
        (COMPATIBLE, reply(None, finish=None), "no finish reason"),
        (COMPATIBLE, reply("<think>It is printing, so"), "unfinished <think>"),
        (ANTHROPIC, anthropic(HALF, stop=None), "no finish reason"),
        (GOOGLE, Response(body={"candidates": []}), "no finish reason"),
        (GOOGLE, Response(body={"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}), "`PROHIBITED_CONTENT`"),
    ],
)
def test_an_answer_that_is_not_whole_is_an_error(provider, kind, answer, words):
    served = provider(*kind).answers(answer)
    assert words in served.error()
    assert (served.tries, served.meter.usage.calls) == (1, 1)


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        *[(reply("Ok.", finish=end), "Ok.") for end in (None, "", "eos", "STOP")],
        (Response(body={"choices": [{"message": {"content": "Ok."}}]}), "Ok."),
        (Response(body='\ufeff\n{"id": 7, "created": "now", "choices": [{"message": {"content": "Ok."}}]}'), "Ok."),
        (reply([{"type": "thinking", "thinking": []}, {"type": "text", "text": "O"}, "k."]), "Ok."),
        (reply("<think>\nNo.\n</think>\n\nOk."), "Ok."),
        (reply("No.\n</think>\n\nOk."), "Ok."),
        (reply("Write <think> first."), "Write <think> first."),
        (reply("End with `</think>`."), "End with `</think>`."),
        (reply('{"reason": "It wrote <think>a</think>"}'), '{"reason": "It wrote <think>a</think>"}'),
    ],
)
def test_the_reply_is_found(provider, answer, text):
    assert provider().answers(answer).chat().say("Go").text == text


@pytest.mark.parametrize(
    ("answer", "args"),
    [
        (calls({"function": {"name": "get_job", "arguments": {"id": 7}}}), {"id": 7}),
        (calls({"id": None, "type": None, "function": {"name": "get_job", "arguments": None}}), {}),
        (calls({"id": 0, "function": {"name": "get_job"}}), {}),
        (completion({"function_call": {"name": "get_job", "arguments": '{"id": 7}'}}, "function_call"), {"id": 7}),
    ],
)
def test_the_tool_call_is_found_and_goes_back_well_formed(provider, answer, args):
    served = provider().answers(answer, reply("Ok."))
    chat = served.chat()
    (request,) = chat.say("Go").requests
    assert (request.name, parse_arguments(request.args)) == ("get_job", args)
    chat.give_results(["[]"])
    *_, asked, result = served.sent["messages"]
    (call,) = asked["tool_calls"]
    assert (call["type"], json.loads(call["function"]["arguments"])) == ("function", args)
    assert (result["tool_call_id"], len(call["id"]), call["id"].isalnum()) == (call["id"], 9, True)


def test_a_stream_that_was_not_asked_for_is_put_together(provider):
    deltas = [
        {"role": "assistant", "content": "One "},
        {"content": "moment.", "tool_calls": [{"index": 0, "id": "a", "function": {"name": "get_job"}}]},
        {"tool_calls": [{"index": 0, "function": {"arguments": '{"id"'}}]},
        {"tool_calls": [{"index": 0, "function": {"arguments": ": 7}"}}]},
    ]
    chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
    chunks += [{"choices": [{"finish_reason": "tool_calls"}]}, {"usage": {"prompt_tokens": 5, "completion_tokens": 2}}]
    events = ": waiting\r\n\r\n" + "".join(f"data: {json.dumps(chunk)}\r\n\r\n" for chunk in chunks) + "data: [DONE]"
    served = provider().answers(Response(body=events, headers={"Content-Type": "text/event-stream"}))
    step = served.chat().say("Go")
    assert (step.text, [(call.name, call.args) for call in step.requests]) == (
        "One moment.",
        [("get_job", '{"id": 7}')],
    )
    assert served.meter.usage.input_tokens == 5


def used(read, written, **more):
    return reply("Ok.", usage={"prompt_tokens": read, "completion_tokens": written, **more})


@pytest.mark.parametrize(
    ("kind", "answer", "tokens"),
    [
        (COMPATIBLE, used(5, 12, total_tokens=17, completion_tokens_details={"reasoning_tokens": 10}), (5, 12)),
        (COMPATIBLE, used(5, 2, total_tokens=17, completion_tokens_details={"reasoning_tokens": 10}), (5, 12)),
        (("openai-compatible", "gemini-3.8-flash"), used(5, 2, total_tokens=17), (5, 12)),
        (COMPATIBLE, used(5, 2), (5, 2)),
        (COMPATIBLE, used(5, None), (None, None)),
        (COMPATIBLE, used(0, 2, total_tokens=2), (None, None)),
        (GOOGLE, google({"text": "Ok."}, cachedContentTokenCount=80, thoughtsTokenCount=30), (100, 40)),
        (GOOGLE, google({"text": "Ok."}, promptTokenCount=None), (None, None)),
        (OPENAI, responses(output_text("Ok.")), (100, 10)),
    ],
)
def test_each_token_is_counted_once_or_is_unknown(provider, kind, answer, tokens):
    served = provider(*kind).answers(answer)
    served.chat().say("Go")
    assert (served.meter.usage.input_tokens, served.meter.usage.output_tokens) == tokens


def test_anthropic_s_cache_reads_and_writes_have_their_own_prices(provider):
    served = provider(*ANTHROPIC).answers(anthropic(HALF, cache_creation_input_tokens=900))
    served.chat().say("Go")
    assert served.meter.usage.input_tokens == 1000
    assert served.meter.usage.cost_usd == pytest.approx((20 * 3 + 80 * 0.3 + 900 * 3.75 + 10 * 15) / 1e6)


@pytest.mark.parametrize(("own_key", "cost"), [(False, 0.25), (True, None)])
def test_openrouter_s_charge_is_the_cost_unless_it_is_only_a_fee(provider, own_key, cost):
    served = provider().answers(used(5, 2, cost=0.25, is_byok=own_key))
    served.chat().say("Go")
    assert served.meter.usage.cost_usd == cost


def test_arguments_that_are_encoded_twice_are_not_an_object(provider):
    answer = calls({"function": {"name": "get_job", "arguments": json.dumps('{"id": 7}')}})
    (request,) = provider().answers(answer).chat().say("Go").requests
    with pytest.raises(Rejection, match="JSON object"):
        parse_arguments(request.args)
