"""A skill and its scenarios, as something to run, sharpen or try on several models."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import ClassVar, Self

from blueprint.common.problems import InvalidFiles, Problem
from blueprint.common.text import unix_newlines
from blueprint.runtime.errors import Cancelled
from blueprint.spec.base import digest_of
from blueprint.spec.folder import APP_FILE, Files
from chat_agent.llm.settings import ModelSettings
from chat_agent.llm.usage import tokens_in
from evals.results.estimates import JUDGE_CALL, Estimate, total
from evals.results.outcomes import ended
from evals.results.records import RunResult, Trial
from evals.runner.run import TRIALS_AT_ONCE
from evals.runner.skill_trial import try_scenario
from evals.runner.trial import OnResult
from evals.spec.skills.folder import EVALUATIONS_FILE, SKILL_FILE, SkillText, evaluations_in, read_skill_file, read_text
from evals.spec.skills.scenarios import Scenario, read_scenarios
from evals.targets.environment import RunEnvironment
from evals.targets.skill import briefing

_TOKENS_A_PLAN = 300


@dataclass(frozen=True)
class SkillSuite:
    needs_database: ClassVar[bool] = False
    name: str
    files: Files
    scenarios: Sequence[Scenario]
    warnings: Sequence[Problem] = ()

    @property
    def instructions(self) -> dict[str, str]:
        body = SkillText.of(self.files[SKILL_FILE]).body
        return {SKILL_FILE: body} if body.strip() else {}

    def with_instructions(self, texts: Mapping[str, str]) -> Self:
        if SKILL_FILE not in texts:
            return self
        written = SkillText.of(self.files[SKILL_FILE]).with_body(texts[SKILL_FILE])
        return replace(self, files={**self.files, SKILL_FILE: written})

    def trials(self, at_least: int = 1) -> int:
        return len(self.scenarios) * at_least

    def runs(
        self, environment: RunEnvironment, at_least: int, on_trial: Callable[[Trial], None]
    ) -> Iterator[RunResult]:
        yield self.run(environment, at_least, lambda _, trial: on_trial(trial))

    def run(self, environment: RunEnvironment, repeat: int, on_result: OnResult) -> RunResult:
        started_at, finished = datetime.now(UTC), {}
        # Or the first scenarios would be timed with the provider's library being imported.
        environment.models.agent.load()
        for position, trial in self._side_by_side(environment, repeat):
            finished[position, trial.number] = trial
            on_result(position, trial)
        run = RunResult(
            set=self.name,
            name=self.name,
            status="running",
            model=environment.models.agent.label,
            judge=environment.models.judge.label if any(scenario.rubric for scenario in self.scenarios) else None,
            set_digest=digest_of([scenario.digest for scenario in self.scenarios]),
            blueprint_digest=digest_of(unix_newlines(self.files[SKILL_FILE])),
            repeat=repeat,
            started_at=started_at,
            finished_at=datetime.now(UTC),
        )
        return ended(run, self.scenarios, finished, cancelled=environment.cancelled.is_set())

    def _side_by_side(self, environment: RunEnvironment, repeat: int) -> Iterator[tuple[int, Trial]]:
        def attempt(scenario: Scenario, number: int) -> Trial:
            if environment.cancelled.is_set():
                raise Cancelled
            return try_scenario(self.files[SKILL_FILE], scenario, number, environment)

        with ThreadPoolExecutor(TRIALS_AT_ONCE) as pool:
            positions = {
                pool.submit(attempt, scenario, number): position
                for number in range(1, repeat + 1)
                for position, scenario in enumerate(self.scenarios)
            }
            try:
                for future in as_completed(positions):
                    if not isinstance(future.exception(), Cancelled):
                        yield positions[future], future.result()
            finally:
                pool.shutdown(cancel_futures=True)

    def estimate(self, models: ModelSettings, at_least: int = 1) -> Estimate:
        told = tokens_in(briefing(self.files[SKILL_FILE]))
        return total(
            Estimate.of(models.agent, at_least, told + tokens_in(scenario.user_message), _TOKENS_A_PLAN)
            + Estimate.of(models.judge, at_least * len(scenario.rubric), *JUDGE_CALL)
            for scenario in self.scenarios
        )


def is_skill(folder: Path) -> bool:
    return (folder / SKILL_FILE).is_file() and not (folder / APP_FILE).exists()


def load_skill(folder: Path) -> SkillSuite:
    """Raises InvalidFiles."""
    skill = read_skill_file(folder)
    if not (names := evaluations_in(folder)):
        advice = f"`greenroom skill {folder} --create` drafts one."
        raise InvalidFiles([Problem(str(folder / EVALUATIONS_FILE), None, f"There is no such file. {advice}")])
    file, text = names[0], read_text(folder / names[0])
    scenarios, warnings = read_scenarios(file, text)
    warnings += [Problem(name, None, f"This is not run, because {file} is.") for name in names[1:]]
    if not skill.strip():
        warnings.append(Problem(SKILL_FILE, None, "This is empty, so the model is tested with no skill."))
    # The skill's own name, so that runs of two copies of it can be compared.
    name = SkillText.of(skill).name or folder.resolve().name
    return SkillSuite(name, {SKILL_FILE: skill, file: text}, scenarios, warnings)
