"""The kinds of job. Each is a function from typed input to a typed result, which the command line can call too."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from evals.runner.progress import Progress
from evals.store.models import Job
from evals.targets.environment import RunEnvironment

Input = TypeVar("Input", bound=BaseModel)
Result = TypeVar("Result", bound=BaseModel)


@dataclass(frozen=True)
class JobKind(Generic[Input, Result]):
    name: str
    input: type[Input]
    result: type[Result]
    work: Callable[[Input, RunEnvironment, Progress], Result]
    """Raises Cancelled, or gives what it has so far, once `bench.cancelled` is set. A UsageError is shown as it is."""

    def input_of(self, job: Job) -> Input:
        return self.input.model_validate_json(job.input_json)

    def result_of(self, job: Job) -> Result | None:
        return self.result.model_validate_json(job.result_json) if job.result_json else None


job_kinds: dict[str, JobKind[Any, Any]] = {}
"""Filled as the site starts."""
