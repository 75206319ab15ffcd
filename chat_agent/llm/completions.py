"""Chat completions as compatible servers really write them, put into the shape that OpenAI's library insists on."""

import json
import re
import secrets
from typing import Any

Json = dict[str, Any]


def new_call_id() -> str:
    """Nine letters and digits: Mistral takes no other form, and everyone else takes any."""
    return secrets.token_hex(5)[:9]


def normalized(body: Json) -> Json:
    """Raises AttributeError, LookupError or TypeError if the body holds no message."""
    choice = body["choices"][0]
    message = choice["message"] | {"role": "assistant"}
    if isinstance(message.get("content"), list):
        message["content"] = "".join(map(_text_of, message["content"]))
    older_form = message.pop("function_call", None)
    calls = message.get("tool_calls") or ([{"function": older_form}] if older_form else [])
    message["tool_calls"] = [_call(call) for call in calls] or None
    return {
        "id": str(body.get("id") or ""),
        "object": "chat.completion",
        "created": 0,
        "model": str(body.get("model") or ""),
        "service_tier": body.get("service_tier") if body.get("service_tier") in ("flex", "priority") else None,
        "choices": [{"index": 0, "message": message, "finish_reason": choice.get("finish_reason") or None}],
        "usage": _usage(body.get("usage")),
    }


def _text_of(part: Any) -> Any:
    if isinstance(part, str):
        return part
    return part["text"] if part.get("type", "text") in ("text", "output_text") else ""


def _call(call: Json) -> Json:
    function = call["function"]
    arguments = function.get("arguments")
    if not isinstance(arguments, str):
        arguments = "" if arguments is None else json.dumps(arguments)
    return call | {
        "id": str(call.get("id") or new_call_id()),
        "type": "function",
        "function": {"name": function.get("name") or "", "arguments": arguments},
    }


def _usage(usage: Any) -> Json | None:
    """Half a count is no count, and no request is really 0 tokens long."""
    match usage:
        case {"prompt_tokens": int(read), "completion_tokens": int(written)} if read > 0 and written >= 0:
            # Most servers count reasoning inside `completion_tokens`. Some count it only in the total.
            reasoning = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
            total = usage.get("total_tokens")
            if isinstance(total, int) and reasoning in (None, total - read - written):
                written = max(written, total - read)
            return {**usage, "completion_tokens": written, "total_tokens": read + written}
    return None


def from_stream(text: str) -> Json | None:
    """The completion, or the error, that server-sent events add up to. None if they stop part way."""
    events = [event.strip() for event in re.findall(r"^data:(.*)$", text, re.MULTILINE)]
    body: Json = {}
    message: Json = {}
    calls: dict[Any, Json] = {}
    finish = None
    try:
        for chunk in (json.loads(event, strict=False) for event in events if event not in ("", "[DONE]")):
            if chunk.get("error"):
                return {"error": chunk["error"]}
            body |= {key: value for key, value in chunk.items() if value}
            for choice in (chunk.get("choices") or [])[:1]:
                finish = choice.get("finish_reason") or finish
                delta = choice.get("delta") or choice.get("message") or {}
                for call in delta.pop("tool_calls", None) or []:
                    whole = calls.setdefault(call.pop("index", len(calls)), {"function": {}})
                    _append(whole["function"], call.pop("function", None) or {})
                    whole |= {key: value for key, value in call.items() if value}
                _append(message, delta)
    except (ValueError, RecursionError, AttributeError, TypeError):
        return None
    if not finish and "[DONE]" not in events:
        return None
    return body | {"choices": [{"message": message | {"tool_calls": list(calls.values())}, "finish_reason": finish}]}


def _append(whole: Json, piece: Json) -> None:
    for key, value in piece.items():
        if value is not None:
            goes_on = key in whole and isinstance(value, str | list) and (key != "name" or value != whole[key])
            whole[key] = whole[key] + value if goes_on else value
