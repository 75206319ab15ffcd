"""The ways of putting a prompt to the model: through Build's catalog, or in one call that has it write the files."""

import time
from contextlib import suppress
from typing import Any

from blueprint.common.problems import InvalidFiles
from blueprint.runtime.errors import Rejection
from blueprint.runtime.wording import quote
from blueprint.spec.folder import APP_FILE, MIGRATIONS, Files, check_files
from blueprint.spec.models import AppFile
from blueprint.spec.yaml.reader import read_yaml
from chat_agent.agent.transcript import Message, Transcript
from chat_agent.build import guides
from chat_agent.build.agent import Build, Request, guidance, situation_of
from chat_agent.build.catalog import Scope
from chat_agent.build.draft import Draft, Start
from chat_agent.llm.answers import answers_in, object_schema
from chat_agent.llm.types import BadAnswer, Meter, ModelError
from chat_agent.llm.usage import Usage
from evals.authoring.build_actions.part import CATALOG
from evals.build_benchmark.prompts import Prompt
from evals.build_benchmark.records import Arm, Attempt, Setup, Validity
from evals.spec.folder import SECTION

_HOW_TO_ANSWER = """\
Answer with one JSON object and nothing else: {"files": [{"path": "app.yaml", "text": "the whole file"}]}.
Give every file that you add or change, whole. An app's files are:
- migrations/N_name.sql: Postgres SQL, applied in order. Add a new one. Never change one that exists.
- evals/SLUG.yaml: an eval set, with name, seed (rows, sql, python) and cases (each with name, role, say, expect).
- app.yaml, in this form. Only name and roles are required:
name: TEXT
agent: {instructions: TEXT}
roles:
  NAME: {instructions: TEXT, user: {email: ADDRESS}, profile: SQL}  # or {public: true}
tools:
  NAME: {description: TEXT, roles: [NAME], parameters: {NAME: TYPE or JSON Schema}, sql: SQL}  # or python
hooks:
  NAME: {table: NAME, after: [insert, update, delete], python: CODE}
notifications:
  NAME: {subject: TEXT, body: TEXT}
signals:
  NAME: {description: TEXT}
pages:
  NAME: {title: TEXT, roles: [NAME], blocks: [{table: SQL}, {form: TOOL}]}"""
_FILE = object_schema(path={"type": "string"}, text={"type": "string"})
_SCHEMA = object_schema(files={"type": "array", "items": _FILE})


def put_prompt(
    prompt: Prompt, arm: Arm, start: Start, build: Build, setup: Setup, meter: Meter
) -> tuple[Attempt, Files]:
    """The answer, and the whole folder afterwards, valid or not."""
    began = time.monotonic()
    draft = Draft.of(start)
    attempt = Attempt(needs_calls=arm == "catalog", ending="replied", transcript=Transcript(), usage=Usage(), seconds=0)
    if arm == "catalog":
        request = Request(prompt.request, prompt.scope, retries=setup.retries, described=setup.described)
        answer = build.ask(draft, request, meter)
        attempt.ending = answer.ending
        attempt.trouble = answer.trouble
        attempt.transcript = answer.transcript
        attempt.last_refused = answer.last_refused
        files: Files = answer.draft.files
    else:
        request = Request(prompt.request, prompt.scope) if arm == "baseline" else Request(prompt.intent)
        files = _ask_for_files(attempt, draft, request, build, meter)
    attempt.usage = meter.usage
    attempt.seconds = round(time.monotonic() - began, 3)
    return attempt, files


def _ask_for_files(attempt: Attempt, draft: Draft, request: Request, build: Build, meter: Meter) -> Files:
    """Fills in `attempt`. The model gets the same advice as Build, so that the arms differ in the catalog alone."""
    told = [guides.WHAT_AN_APP_IS, _HOW_TO_ANSWER, *guidance(CATALOG, request.scope), situation_of(draft, request)]
    attempt.transcript.messages.append(Message(turn=1, role="user", text=request.text))
    try:
        said = build.model.ask("\n\n".join(told), [request.text], _SCHEMA, meter)
        attempt.transcript.messages.append(Message(turn=1, role="assistant", text=said))
        return _read_answer(said, draft.start, request.scope)
    except ModelError as error:
        attempt.ending = "bad_answer" if isinstance(error, BadAnswer) else "outage"
        attempt.trouble = str(error)
    except Rejection as rejection:
        attempt.refusal = Validity(status="invalid", reason=rejection.reason, detail=rejection.message)
    return draft.start.files


def _read_answer(said: str, start: Start, scope: Scope) -> Files:
    """The folder with the answer's files in it, valid or not. Raises Rejection."""
    match answers_in(said, ["files"]):
        case [{"files": [_, *_] as listed}] if all(_is_a_file(each) for each in listed):
            written = {each["path"]: each["text"] for each in listed}
        case _:
            raise Rejection("response_shape", f"The answer is not one JSON object with `files`: {quote(said)}")
    try:
        check_files(written)
    except InvalidFiles as invalid:
        raise Rejection("unauthorized_path", str(invalid)) from None
    for path, text in written.items():
        outside = _parts_outside(scope, path, text, start) if text != start.files.get(path) else []
        if outside:
            raise Rejection("unauthorized_path", f"`{path}` changes {', '.join(outside)}, which this request may not.")
    return {**start.files, **written}


def _is_a_file(entry: Any) -> bool:
    return isinstance(entry, dict) and all(isinstance(entry.get(key), str) for key in ("path", "text"))


def _parts_outside(scope: Scope, path: str, text: str, start: Start) -> list[str]:
    folder, _, name = path.partition("/")
    changed = []
    if path == APP_FILE:
        with suppress(InvalidFiles):
            written = Draft(start, read_yaml(path, text).parse(AppFile))
            changed = [part.key for part in CATALOG.changed_parts(Draft.of(start), written)]
    elif "/" not in name and (folder, name.rpartition(".")[2]) in ((MIGRATIONS, "sql"), (SECTION, "yaml")):
        changed = ["data" if folder == MIGRATIONS else SECTION]
    else:
        return ["a file that no app has"]
    return [key for key in changed if scope and key not in scope]
