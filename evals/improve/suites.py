"""Something that has instructions and evals, and so can be sharpened or tried on several models."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Protocol, Self

from blueprint.spec.folder import APP_FILE, Files, parse_blueprint
from blueprint.spec.models import AppFile, Blueprint
from blueprint.web.editors.app_file import edited_text
from chat_agent.llm.settings import ModelSettings
from evals.results import estimates
from evals.results.estimates import Estimate, PastCharge
from evals.results.records import RunResult, Trial
from evals.runner.run import run_set
from evals.spec.models import EvalSet
from evals.targets.environment import RunEnvironment, RunPlan

AGENT = "agent"
"""The key of an app's main instructions. A role's is `role NAME`."""


class Suite(Protocol):
    needs_database: ClassVar[bool]

    @property
    def files(self) -> Files: ...

    @property
    def instructions(self) -> dict[str, str]:
        """Each text that may be shortened, by a label."""

    def with_instructions(self, texts: Mapping[str, str]) -> Self:
        """Its files differ only in these texts."""

    def trials(self, at_least: int = 1) -> int:
        """How many results `runs` reports."""

    def runs(
        self, environment: RunEnvironment, at_least: int, on_trial: Callable[[Trial], None]
    ) -> Iterator[RunResult]:
        """Each set in turn, repeated as it says or `at_least` times, whichever is more."""

    def estimate(self, models: ModelSettings, at_least: int = 1) -> Estimate: ...


@dataclass(frozen=True)
class AppSuite:
    needs_database: ClassVar[bool] = True
    files: Files
    sets: Sequence[EvalSet]
    with_roles: bool = False
    """Whether each role's own instructions count as instructions too."""
    usage: Mapping[str, Sequence[PastCharge]] = field(default_factory=dict)
    """By slug, what a set used when it last ran."""

    @cached_property
    def blueprint(self) -> Blueprint:
        return parse_blueprint(self.files)

    @property
    def instructions(self) -> dict[str, str]:
        app = self.blueprint.app
        roles = {f"role {name}": role.instructions for name, role in app.roles.items() if self.with_roles}
        return {label: text for label, text in ({AGENT: app.agent.instructions} | roles).items() if text.strip()}

    def with_instructions(self, texts: Mapping[str, str]) -> Self:
        before = self.blueprint.app
        data = before.as_data()
        for label, text in texts.items():
            holder = data.setdefault("agent", {}) if label == AGENT else data["roles"][label.removeprefix("role ")]
            holder["instructions"] = text
        written = edited_text(self.files[APP_FILE], before, AppFile.parse(data), {})
        return replace(self, files={**self.files, APP_FILE: written})

    def trials(self, at_least: int = 1) -> int:
        return sum(len(each.spec.cases) * max(each.spec.repeat, at_least) for each in self.sets)

    def runs(
        self, environment: RunEnvironment, at_least: int, on_trial: Callable[[Trial], None]
    ) -> Iterator[RunResult]:
        for each in self.sets:
            yield run_set(
                RunPlan(self.blueprint, each, environment, max(each.spec.repeat, at_least)),
                lambda _, trial: on_trial(trial),
            )

    def estimate(self, models: ModelSettings, at_least: int = 1) -> Estimate:
        return estimates.total(self._one_trial(each, models) * max(each.spec.repeat, at_least) for each in self.sets)

    def _one_trial(self, eval_set: EvalSet, models: ModelSettings) -> Estimate:
        measured = estimates.from_shares(models, self.usage.get(eval_set.slug, ()))
        return measured or estimates.of_cases(self.blueprint.app, eval_set.spec.cases, models)
