"""Answers in each provider's own wire format."""

from tests.support.scripted_model import reply
from tests.support.servers import Response

COMPATIBLE = ("openai-compatible", "scripted")
ANTHROPIC = ("anthropic", "claude-sonnet-4-6")
GOOGLE = ("google", "gemini-3.8-flash")
OPENAI = ("openai", "gpt-6.1-terra")


def anthropic(*blocks, stop="end_turn", **usage):
    usage = {"input_tokens": 20, "cache_read_input_tokens": 80, "output_tokens": 10} | usage
    message = {"id": "1", "type": "message", "role": "assistant", "model": ANTHROPIC[1], "usage": usage}
    return Response(body=message | {"content": list(blocks), "stop_reason": stop})


def google(*parts, finish="STOP", **usage):
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110} | usage
    candidate = {"content": {"role": "model", "parts": list(parts)}, "finishReason": finish}
    return Response(body={"candidates": [candidate], "usageMetadata": usage})


def responses(*output, status="completed", why=None):
    usage = {
        "input_tokens": 100,
        "input_tokens_details": {"cached_tokens": 80},
        "output_tokens": 10,
        "output_tokens_details": {"reasoning_tokens": 4},
        "total_tokens": 110,
    }
    body = {"id": "resp_1", "object": "response", "created_at": 1, "model": OPENAI[1], "usage": usage}
    return Response(
        body=body | {"output": list(output), "status": status, "incomplete_details": why and {"reason": why}}
    )


def output_text(text):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}


SAYS_OK = {
    COMPATIBLE: reply("Ok."),
    ANTHROPIC: anthropic({"type": "text", "text": "Ok."}),
    GOOGLE: google({"text": "Ok."}),
    OPENAI: responses(output_text("Ok.")),
}
