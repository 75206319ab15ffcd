"""Measures `grounded` on tau-bench retail: python -m tests.benchmarks.grounding DATA_DIR [tuning | held-out]

Rewarded conversations at even places in the file are the tuning half, and the rest are held out. Each reply has one
status, one amount and one id altered in turn, where it has them. That is caught if the altered words are flagged.
"""

import json
import random
import re
import sys
import tempfile
import threading
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from blueprint.runtime.app import Caller, RunningApp
from blueprint.runtime.http.web_settings import WebSettings
from blueprint.runtime.postgres.databases import leased
from blueprint.runtime.secrets import Secrets
from blueprint.services.postgres import embedded_postgres
from blueprint.spec.folder import parse_blueprint
from chat_agent.agent.app_agent import brief
from chat_agent.agent.transcript import Message, ToolCall, Transcript
from evals.checks.grounding.inventions import find_inventions
from tests.benchmarks.harness import against
from tests.benchmarks.tau_retail.data import read_recordings
from tests.benchmarks.tau_retail.port import ROLE, app_files
from tests.benchmarks.tau_retail.seed import seed_sql

NOW = datetime(2024, 5, 15, 15, tzinfo=UTC)
STATUSES = ["pending", "processed", "delivered", "cancelled", "return requested", "exchange requested"]


def what_the_agent_has(data_dir):
    blueprint = parse_blueprint(app_files(data_dir))
    settings = Secrets.from_environment({}), WebSettings.from_environment({})
    with (
        tempfile.TemporaryDirectory() as scratch,
        embedded_postgres(Path(scratch, "postgres"), "benchmarks") as url,
        leased(url) as lease,
        RunningApp(blueprint, lease.create(), *settings, threading.Event()) as app,
    ):
        app.migrate()
        app.seed_sql(seed_sql(data_dir), NOW)
        app.start()
        vocabulary = app.vocabulary()
    briefing = brief(blueprint.app, Caller(ROLE, "customer@example.com"), NOW)
    tools = "\n".join(f"{tool.name}: {tool.description} {json.dumps(tool.schema)}" for tool in briefing.tools)
    return {"instructions": briefing.instructions, "tool_descriptions": tools, "now": NOW, "vocabulary": vocabulary}


def transcript_of(recording):
    transcript, turn, sent = Transcript(), 0, {}
    for message in recording["messages"]:
        role, text = message["role"], message.get("content") or ""
        turn += role == "user"
        if message.get("tool_calls"):
            sent = message["tool_calls"][0]["arguments"]
        elif role == "tool":
            result = json.loads(text) if re.match(r"[\[{]|-?\d+\.\d+$", text) else text
            outcome = {"error": text} if text.startswith("Error") else {"result": result}
            transcript.tool_calls.append(ToolCall(turn=turn, tool=message["name"], args=sent, **outcome))
        else:
            transcript.messages.append(Message(turn=turn, role=role, text=text))
    return transcript


def alterations(reply, statuses_returned, chance):
    """Kind, place and new text. A status is any use of a word that a tool had returned as an order's status."""
    patterns = {
        "status": rf"(?i)\b(?:{'|'.join(statuses_returned).replace('ll', 'll?') or '(?!)'})\b",
        "amount": r"(?<=\$)\d[\d,]*\d(?:\.\d+)?|(?<=\$)\d(?:\.\d+)?",
        "id": r"\b[A-Za-z_]*\d{7,}\b",
    }
    for kind, pattern in patterns.items():
        if not (places := list(re.finditer(pattern, reply))):
            continue
        place = chance.choice(places)
        if kind == "status":
            yield kind, place, chance.choice([status for status in STATUSES if status[:5] != place[0][:5].lower()])
        else:
            at = chance.choice([index for index, character in enumerate(place[0]) if character.isdigit()])
            digit = chance.choice([digit for digit in "0123456789"[at == 0 :] if digit != place[0][at]])
            yield kind, place, place[0][:at] + digit + place[0][at + 1 :]


def measure(name, recordings, given):
    alarms, tried, caught = 0, Counter(), Counter()
    for recording in recordings:
        transcript, chance = transcript_of(recording), random.Random(recording["task_id"])
        if flagged := find_inventions(transcript, **given):
            alarms += 1
            print(f"  task {recording['task_id']}: {', '.join(f'{one.text!r} (turn {one.turn})' for one in flagged)}")
        for position, reply in enumerate(transcript.messages):
            if reply.role != "assistant":
                continue
            calls = [call for call in transcript.tool_calls if call.turn <= reply.turn]
            returned = {call.result.get("status") for call in calls if isinstance(call.result, dict)}
            for kind, place, new in alterations(reply.text, sorted(returned & set(STATUSES)), chance):
                altered = reply.model_copy(
                    update={"text": reply.text[: place.start()] + new + reply.text[place.end() :]}
                )
                so_far = Transcript(messages=[*transcript.messages[:position], altered], tool_calls=calls)
                found = [one for one in find_inventions(so_far, **given) if one not in flagged]
                tried[kind] += 1
                caught[kind] += any(one.turn == reply.turn and new in one.text for one in found)
    share, rate = alarms / len(recordings), caught.total() / tried.total()
    print(f"{name}: false alarms in {alarms} of {len(recordings)}, {share:.1%}", against("at most 5%", share <= 0.05))
    print(f"{name}: caught {caught.total()} of {tried.total()}, {rate:.1%}", against("at least 90%", rate >= 0.9))
    for kind in sorted(tried):
        print(f"  {kind}: {caught[kind]} of {tried[kind]}, {caught[kind] / tried[kind]:.1%}")


def main(data_dir, *halves):
    rewarded = [recording for recording in read_recordings(data_dir) if recording["reward"] == 1]
    given = what_the_agent_has(data_dir)
    for name in halves or ("tuning", "held-out"):
        measure(name, {"tuning": rewarded[0::2], "held-out": rewarded[1::2]}[name], given)


if __name__ == "__main__":
    main(*sys.argv[1:])
