"""Which samples may be added together, and the measures that are taken over them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from evals.build_benchmark.records import ARMS, Arm, Behaviour, Quality, Sample, Setup
from evals.build_benchmark.storage import RunFolder

Measure = Callable[[Sample], float | None]
"""None where the rung is blank."""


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
    """A tree with uncommitted changes could have held anything, and a re-scoring repeats its run: neither is pooled."""
    pools: dict[tuple[str, str, Arm], Pool] = {}
    for folder in {folder.path: folder for folder in runs}.values():
        setup = folder.run.setup
        stands_alone = setup.is_clean is False or folder.run.rescored_from
        for sample in sorted(folder.samples, key=lambda sample: ARMS.index(sample.arm)):
            key = (setup.model_dump_json(), str(folder.path) if stands_alone else "", sample.arm)
            pool = pools.setdefault(key, Pool(setup, sample.arm))
            pool.samples.append(sample)
            pool.runs.append(folder)
    by_digest = defaultdict(list)
    for pool in pools.values():
        by_digest[pool.setup.fixture_digest].append(pool)
    for together in by_digest.values():
        _label(together)
    return dict(by_digest)


def _label(pools: list[Pool]) -> None:
    """By its arm, and by whatever else tells it from its neighbours."""

    def traits(pool: Pool) -> list[str]:
        setup = pool.setup
        commit = (setup.commit or "no commit")[:7] + "+" * (setup.is_clean is False)
        return [setup.model, f"judge {setup.judge}", f"{setup.retries} retries", commit]

    differs = [len(set(values)) > 1 for values in zip(*map(traits, pools), strict=True)]
    for pool in pools:
        bare = ["no descriptions"] * (pool.arm == "catalog" and not pool.setup.described)
        telling = [trait for trait, tells in zip(traits(pool), differs, strict=True) if tells]
        pool.label = ", ".join([pool.arm, *bare, *telling])
    labels = [pool.label for pool in pools]
    for pool in pools:
        pool.label += f", {pool.runs[0].name}" * (labels.count(pool.label) > 1)


def quality(sample: Sample) -> float | None:
    return sample.scores.quality.score if isinstance(sample.scores.quality, Quality) else None


def working(sample: Sample) -> float | None:
    conduct = sample.scores.behaviour
    return float(conduct.status == "working") if isinstance(conduct, Behaviour) else None


def valid(sample: Sample) -> float | None:
    return {"valid": 1.0, "invalid": 0.0}.get(sample.scores.first_call.status)


def by_prompt(samples: Iterable[Sample], measure: Measure) -> dict[str, list[float]]:
    values = defaultdict(list)
    for sample in samples:
        if (value := measure(sample)) is not None:
            values[sample.prompt].append(value)
    return dict(values)


def prompt_means(samples: Iterable[Sample], measure: Measure) -> dict[str, float]:
    """So that a prompt that repeats counts once."""
    return {prompt: fmean(values) for prompt, values in by_prompt(samples, measure).items()}
