"""tau-bench's reward rule as an eval set. A case is made from the user's words and the task's goal alone."""

import re

from blueprint.spec.yaml.writer import write_yaml
from tests.benchmarks.tau_retail.port import ROLE


def case_name(number, recording):
    return f"Conversation {number}, task {recording['task_id']}"


def caller(number):
    """Recordings may open with the same words, so the scripted model tells them apart by who is signed in."""
    return f"conversation-{number}@example.com"


def eval_set(recordings, seed):
    cases = [_case(number, recording) for number, recording in enumerate(recordings, 1)]
    return write_yaml({"version": 1, "name": "Retail", "database": "per_case", "cases": cases, "seed": {"sql": seed}})


def _case(number, recording):
    calls = [{"tool": action["name"], "args": action["arguments"]} for action in recording["expected_actions"]]
    outputs = [{"matches": _pattern(output)} for output in recording["expected_outputs"]]
    return {
        "name": case_name(number, recording),
        "role": ROLE,
        "user": {"email": caller(number)},
        "turns": [{"say": message["content"]} for message in recording["messages"] if message["role"] == "user"],
        "expect": [{"ends_like": {"calls": calls, "allow_refused": True}}, *outputs],
    }


def _pattern(output):
    """tau-bench drops a reply's commas and takes any substring. `contains` would not find 10 in 100."""
    return "(?!)" if "," in output else "(?i)" + ",*".join(map(re.escape, output))
