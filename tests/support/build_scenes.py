"""A small catalog whose scripted answers go wrong in every way that the rungs can tell."""

import json

from blueprint.spec.folder import write_folder
from blueprint.spec.yaml.writer import write_yaml
from tests.support.building import act, answer_with
from tests.support.scripted_model import call, echo, reply
from tests.support.servers import Response

START = {"app.yaml": "name: Notes\nagent: {instructions: Be kind.}\nroles: {member: {user: {email: a@example.com}}}\n"}
TABLE = act("create_table", table="notes", columns=[{"name": "body", "type": "text"}])
SAVE = "insert into notes (body) values (:body) returning id"
NEEDS = [
    {"action": "create_table", "args": {"table": "notes"}},
    {"action": "set_tool", "args": {"name": "save", "roles": ["member"]}},
]
SAVED = {"query": {"sql": "select body from notes", "equals": "milk"}}
BRIEF = act("edit_instructions", new="Be brief.")
EDIT = {
    "group": "edit",
    "needs": [{"action": ["edit_instructions", "set_instructions"], "args": {"text": "Be brief.", "new": "Be brief."}}],
    "may_change": ["agent.instructions"],
    "evals": {"cases": [{"role": "member", "say": "Hello.", "expect": [{"contains": "OK"}]}]},
}


def tool(**changes):
    return act(
        "set_tool", **{"name": "save", "roles": ["member"], "parameters": {"body": "string"}, "sql": SAVE} | changes
    )


def files(written):
    return json.dumps({"files": [{"path": path, "text": text} for path, text in written.items()]})


def whole_app(**tool_changes):
    save = {"parameters": {"body": "string"}, "sql": SAVE} | tool_changes
    app = START["app.yaml"] + write_yaml({"tools": {"save": {key: text for key, text in save.items() if text}}})
    return {"app.yaml": app, "migrations/1_notes.sql": "create table notes (id serial, body text);"}


PRIVATE = [
    act("create_table", table="notes", columns=[{"name": "body", "type": "text"}, {"name": "who", "type": "text"}]),
    act("set_role", name="boss", email="b@example.com"),
    act("set_signal", name="saved"),
    tool(sql="insert into notes (body, who) values (:body, :me.email)"),
    act("set_hook", name="tell", table="notes", after=["insert"], python="signal('saved')"),
]
SCENES = {
    "good": ({"calibrator": True, "repeat": 2}, [answer_with(TABLE, tool())]),
    "private": ({"group": "sharing", "pair": "good"}, [answer_with(*PRIVATE)]),
    "misbound": (
        {},
        [answer_with(TABLE, tool(roles=None, sql="select 1"), act("set_notification", name="n", subject="S"))],
    ),
    "unparsed": ({"group": "new_kind"}, [answer_with(TABLE, tool(sql="inser :body"))]),
    "refused": ({}, [answer_with(TABLE, tool(sql=None, python="return (")), answer_with(tool())]),
    "stubborn": ({}, [answer_with(act("make_app"))] * 9),
    "talks": ({}, []),
    "rambles": ({}, [reply("Well", finish="length")]),
    "unreached": ({}, [Response(401)]),
    "unplayed": ({"say": "Nobody answers this."}, [answer_with(TABLE, tool())]),
    "tidy": (EDIT, [answer_with(BRIEF)]),
    "sloppy": (
        EDIT,
        [answer_with(act("edit_instructions", old="kind", new="very kind"), act("set_settings", name="X"))],
    ),
}
WRITTEN = {
    "good": files(whole_app()),
    "private": files(whole_app(sql=None, python="return (")),
    "misbound": files({"../outside.yaml": ""}),
    "unparsed": files(whole_app() | {"migrations/1_notes.sql": "crate table notes ()"}),
    "talks": "I would make a table.",
}


def write_catalog(folder):
    written = {"apps/blank/app.yaml": START["app.yaml"]}
    for slug, (keys, _) in SCENES.items():
        cases = [{"name": "Saves", "role": "member", "say": keys.get("say", "Save milk."), "expect": [SAVED]}]
        prompt = {"group": "plain", "request": f"Build {slug}.", "intent": f"Just {slug}.", "needs": NEEDS}
        prompt |= {"evals": {"cases": cases}} | {key: value for key, value in keys.items() if key != "say"}
        written[f"prompts/{slug}.yaml"] = write_yaml(prompt)
    write_folder(folder, written)
    return folder


def script(model):
    def by_arm(slug, step):
        return lambda request: step if request.json.get("tools") else WRITTEN[slug]

    for slug, (_, steps) in SCENES.items():
        first, *rest = [*steps, "Done."]
        model.on(f"Build {slug}.", by_arm(slug, first), *rest)
    for slug, answer in WRITTEN.items():
        model.on(f"Just {slug}.", answer)
    model.on("Save milk.", call("save", body="milk"), echo)
    model.on("Nobody answers this.", Response(401))
    scores = {"Build good.": 5, "Build private.": 4, "Build unplayed.": "high"}
    model.judge = lambda request: json.dumps(
        {"reason": "So.", "score": next((n for asked, n in scores.items() if asked in str(request.json)), 2)}
    )
