"""Puts prompts to Build, or scores stored answers again. Each sample is scored and kept as it finishes."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from blueprint.runtime.errors import Cancelled, SetupError
from blueprint.services.folders import ServiceError
from blueprint.spec.base import digest_of
from blueprint.spec.folder import Files
from blueprint.spec.models import AppFile, Blueprint
from chat_agent.build.agent import Build
from chat_agent.build.draft import Start
from chat_agent.build.throwaways import ThrowawayDatabases
from chat_agent.llm.settings import LOCAL
from evals.authoring.build_actions.part import CATALOG
from evals.build_benchmark.arms import Answered, put_prompt
from evals.build_benchmark.built import Built
from evals.build_benchmark.prompts import Prompts
from evals.build_benchmark.records import Arm, BuildRun, Sample
from evals.build_benchmark.rungs.form import SqlParser
from evals.build_benchmark.scoring import SampleScorer
from evals.build_benchmark.storage import RunFolder
from evals.targets.environment import RunEnvironment

SAMPLES_AT_ONCE = 4
_NO_APP = {"name": "Empty", "roles": {"nobody": {}}}


@dataclass(frozen=True)
class Planned:
    prompt: str
    arm: Arm
    number: int
    stored: tuple[Sample, Files] | None = None
    """An earlier answer and what it built, in place of asking the model."""


def plan_samples(prompts: Prompts, slugs: Sequence[str], arms: Sequence[Arm], repeat: int | None) -> list[Planned]:
    return [
        Planned(slug, arm, number)
        for arm in arms
        for slug in slugs
        for number in range(1, (repeat or prompts.by_slug[slug].repeat) + 1)
    ]


def plan_rescoring(prompts: Prompts, old: RunFolder) -> tuple[list[Planned], list[Sample]]:
    """Also gives the samples whose prompt is gone or asks something else now, which cannot be scored."""
    planned, orphans = [], []
    for sample in old.samples:
        if sample.prompt in prompts.by_slug and sample.asked_digest == _asked_digest(
            prompts, sample.prompt, sample.arm
        ):
            planned.append(Planned(sample.prompt, sample.arm, sample.number, (sample, old.built_by(sample))))
        else:
            orphans.append(sample)
    return planned, orphans


def run_samples(
    planned: Sequence[Planned], prompts: Prompts, run: BuildRun, out: RunFolder, environment: RunEnvironment
) -> Iterator[Sample]:
    """A cancelled run keeps its finished samples. Raises DatabaseUnavailable or ServiceError."""
    throwaways = ThrowawayDatabases(environment.server_url, environment.secrets, environment.cancelled)
    starts = {
        name: _start(throwaways, name, prompts) for name in {prompts.by_slug[each.prompt].app for each in planned}
    }
    for name, start in starts.items():
        out.write_start(name, start.files)
    out.write_run(run)
    build = Build(CATALOG, throwaways, environment.models.agent)

    def take(examiner: SampleScorer, one: Planned) -> Sample:
        prompt = prompts.by_slug[one.prompt]
        start, earlier = starts[prompt.app], one.stored[0] if one.stored else None
        if one.stored:
            answered = Answered(one.stored[0].attempt, one.stored[1])
        else:
            answered = put_prompt(prompt, one.arm, start, build, run.setup, environment.meter())
        scores, own_run = examiner.score(
            prompt, Built(one.arm, answered.attempt, start, answered.files, throwaways), earlier
        )
        if environment.cancelled.is_set():
            raise Cancelled
        sample = Sample(
            **prompt.model_dump(include={"group", "pair", "calibrator", "app"}),
            prompt=one.prompt,
            number=one.number,
            arm=one.arm,
            request=prompt.intent if one.arm == "intent" else prompt.request,
            asked_digest=_asked_digest(prompts, one.prompt, one.arm),
            attempt=answered.attempt,
            run=own_run,
            scores=scores,
        )
        out.write_sample(sample, answered.files)
        return sample

    with _examiner(environment, throwaways, run.setup.retries) as examiner:
        # The local server answers one request at a time, and is far quicker when it can reuse the last prompt.
        at_once = 1 if environment.models.agent.choice.provider == LOCAL else SAMPLES_AT_ONCE
        yield from _as_finished([partial(take, examiner, one) for one in planned], at_once, environment.cancelled)
    if not environment.cancelled.is_set():
        out.write_run(run.model_copy(update={"finished_at": datetime.now(UTC)}))


def _as_finished(work: list[Callable[[], Sample]], at_once: int, cancelled: threading.Event) -> Iterator[Sample]:
    with ThreadPoolExecutor(at_once) as pool:
        try:
            for future in as_completed([pool.submit(each) for each in work]):
                yield future.result()
        except Cancelled:
            pass
        except BaseException:
            cancelled.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def _examiner(environment: RunEnvironment, throwaways: ThrowawayDatabases, retries: int) -> Iterator[SampleScorer]:
    with throwaways.migrated(Blueprint(AppFile.parse(_NO_APP), ())) as empty:
        yield SampleScorer(environment, SqlParser(empty.running), retries)


def _start(throwaways: ThrowawayDatabases, name: str, prompts: Prompts) -> Start:
    try:
        return throwaways.start(prompts.apps[name])
    except SetupError as error:
        raise ServiceError(f"The migrations of the catalog's app `{name}` fail. {error}") from error


def _asked_digest(prompts: Prompts, slug: str, arm: Arm) -> str:
    prompt = prompts.by_slug[slug]
    return digest_of([prompt.request, prompt.intent * (arm == "intent"), prompt.scope, dict(prompts.apps[prompt.app])])
