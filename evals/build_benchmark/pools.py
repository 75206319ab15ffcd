"""Which samples may be added together, and the measures that are taken over them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from evals.build_benchmark.records import ARMS, Arm, Blank, Sample, Setup
from evals.build_benchmark.storage import RunFolder


@dataclass
class Pool:
    """Samples of one arm, taken in the same way."""

    setup: Setup
    arm: Arm
    label: str = ""
    samples: list[Sample] = field(default_factory=list)
    runs: list[RunFolder] = field(default_factory=list)
    """The run of each sample."""


def pools_by_digest(runs: Sequence[RunFolder]) -> dict[str, list[Pool]]:
    """Pools, by their prompts' digest. A re-scoring, or a run with uncommitted changes, is pooled with no other."""
    pools: dict[tuple[str, str, Arm], Pool] = {}
    by_digest: dict[str, list[Pool]] = {}
    for folder in {folder.path: folder for folder in runs}.values():
        setup = folder.run.setup
        stands_alone = setup.is_clean is False or folder.run.rescored_from
        for sample in sorted(folder.samples, key=lambda sample: ARMS.index(sample.arm)):
            key = (setup.model_dump_json(), str(folder.path) if stands_alone else "", sample.arm)
            if key not in pools:
                pools[key] = Pool(setup, sample.arm)
                by_digest.setdefault(setup.fixture_digest, []).append(pools[key])
            pools[key].samples.append(sample)
            pools[key].runs.append(folder)
    for together in by_digest.values():
        _label(together)
    return by_digest


def _label(pools: list[Pool]) -> None:
    """Names each pool by its arm, and by whatever else tells it from the others."""

    def traits(pool: Pool) -> list[str]:
        setup = pool.setup
        commit = (setup.commit or "no commit")[:7] + "+" * (setup.is_clean is False)
        return [setup.model, f"judge {setup.judge}", f"{setup.retries} retries", commit]

    differs = [len(set(values)) > 1 for values in zip(*map(traits, pools), strict=True)]
    for pool in pools:
        bare = ["no descriptions"] * (pool.arm == "catalog" and not pool.setup.described)
        differing = [trait for trait, tells in zip(traits(pool), differs, strict=True) if tells]
        pool.label = ", ".join([pool.arm, *bare, *differing])
    labels = [pool.label for pool in pools]
    for pool in pools:
        if labels.count(pool.label) > 1:
            pool.label += f", {pool.runs[0].name}"


@dataclass(frozen=True)
class Measure:
    """A number that the report averages over samples."""

    name: str
    rung: str
    """The field of `Scores` that it is read from."""
    read: Callable[[Any], float | None]

    def of(self, sample: Sample) -> float | None:
        score = getattr(sample.scores, self.rung)
        return None if isinstance(score, Blank) else self.read(score)

    def values(self, samples: Iterable[Sample]) -> list[float]:
        return [value for value in map(self.of, samples) if value is not None]

    def by_prompt(self, samples: Iterable[Sample]) -> dict[str, float]:
        """Each prompt's mean, so that a prompt that repeats counts once."""
        values = {prompt: self.values(own) for prompt, own in samples_by_prompt(samples).items()}
        return {prompt: fmean(own) for prompt, own in values.items() if own}


VALID = Measure("valid", "first_call", lambda score: {"valid": 1.0, "invalid": 0.0}.get(score.status))
WORKING = Measure("working", "behaviour", lambda score: float(score.status == "working"))
QUALITY = Measure("quality", "quality", lambda score: score.score)


def samples_by_prompt(samples: Iterable[Sample]) -> dict[str, list[Sample]]:
    found = defaultdict(list)
    for sample in samples:
        found[sample.prompt].append(sample)
    return found
