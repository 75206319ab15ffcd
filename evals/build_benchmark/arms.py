"""The ways of putting a prompt to the model: through Build's catalog, or in one call that has it write the files."""

import time
from dataclasses import dataclass

from blueprint.runtime.errors import Rejection
from blueprint.spec.folder import Files
from chat_agent.agent.transcript import Message, Transcript
from chat_agent.build.agent import Build, Request
from chat_agent.build.draft import Draft, Start
from chat_agent.llm.types import BadAnswer, Meter, ModelError
from evals.build_benchmark import written_files
from evals.build_benchmark.prompts import Prompt
from evals.build_benchmark.records import Arm, Attempt, Setup, Validity


@dataclass(frozen=True)
class Answered:
    attempt: Attempt
    files: Files
    """The whole folder afterwards, valid or not."""


def put_prompt(prompt: Prompt, arm: Arm, start: Start, build: Build, setup: Setup, meter: Meter) -> Answered:
    began, draft = time.monotonic(), Draft.of(start)
    if arm == "catalog":
        request = Request(prompt.request, prompt.scope, retries=setup.retries, described=setup.described)
        answer = build.ask(draft, request, meter)
        attempt = Attempt(
            needs_calls=True,
            ending=answer.ending,
            trouble=answer.trouble,
            transcript=answer.transcript,
            last_refused=answer.last_refused,
            usage=meter.usage,
            seconds=0,
        )
        files: Files = answer.draft.files
    else:
        request = Request(prompt.request, prompt.scope) if arm == "baseline" else Request(prompt.intent)
        attempt, files = _write_files(draft, request, build, meter)
    attempt.usage, attempt.seconds = meter.usage, round(time.monotonic() - began, 3)
    return Answered(attempt, files)


def _write_files(draft: Draft, request: Request, build: Build, meter: Meter) -> tuple[Attempt, Files]:
    transcript = Transcript(messages=[Message(turn=1, role="user", text=request.text)])
    attempt = Attempt(needs_calls=False, ending="replied", transcript=transcript, usage=meter.usage, seconds=0)
    try:
        said = build.model.ask(written_files.instructions(draft, request), [request.text], written_files.SCHEMA, meter)
        attempt.transcript.messages.append(Message(turn=1, role="assistant", text=said))
        return attempt, written_files.read_answer(said, draft.start, request.scope)
    except ModelError as error:
        attempt.ending, attempt.trouble = "bad_answer" if isinstance(error, BadAnswer) else "outage", str(error)
    except Rejection as rejection:
        attempt.refusal = Validity(status="invalid", reason=rejection.reason, detail=rejection.message)
    return attempt, draft.start.files
