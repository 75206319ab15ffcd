"""A skill, its scenarios, and a model's plan for one."""

import json

SKILL = "---\nname: shipping\ndescription: Use when: shipping\n---\n\nRun the tests first.\nNever force a push.\n"


def plan(*args, reply="Done.", why="It is needed."):
    return json.dumps({"plan": [{"tool": "Bash", "args": each, "why": why} for each in args], "reply": reply})


def scenario(name="ship", **checks):
    return {"id": name, "user_message": f"Please {name}.", **checks}
