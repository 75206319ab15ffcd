"""Compares what the ported tools returned with what tau-bench's did."""

import json
from itertools import zip_longest


def compare(recording, trial):
    """For each recorded result: the tool, and whether its replay gave the same."""
    recorded = [message for message in recording["messages"] if message["role"] == "tool"]
    return [
        (message["name"], replayed is not None and _same(message["content"] or "", replayed))
        for message, replayed in zip_longest(recorded, trial["tool_calls"][: len(recorded)])
    ]


def _same(recorded, replayed):
    if replayed["error"] is not None:
        return recorded == f"Error: {replayed['error']}"
    if isinstance(replayed["result"], str):
        return recorded == replayed["result"]
    try:
        return _to_the_cent(recorded) == _to_the_cent(json.dumps(replayed["result"]))
    except ValueError:
        return False


def _to_the_cent(text):
    """tau-bench keeps money in floats, and does not always round it."""
    return json.loads(text, parse_float=lambda number: round(float(number), 2))
