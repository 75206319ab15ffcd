"""Statistics over repeated trials."""

from collections.abc import Sequence
from fractions import Fraction
from math import comb, sqrt
from statistics import NormalDist, fmean


def pass_hat_k(tallies: Sequence[tuple[int, int]], most: int) -> dict[str, float | None]:
    """For each k, the chance that k trials of a case all pass. A tally is a case's (passed, judged)."""
    chances = {
        k: [comb(passed, k) / comb(judged, k) for passed, judged in tallies if judged >= k] for k in range(1, most + 1)
    }
    return {str(k): fmean(values) if values else None for k, values in chances.items()}


def wilson_interval(passed: int, judged: int) -> tuple[float, float]:
    """The 95% interval for a pass rate. Unlike the textbook one, it has width at 0 of 5 and at 5 of 5."""
    z = NormalDist().inv_cdf(0.975)
    centre = (passed + z * z / 2) / (judged + z * z)
    half = z * sqrt(passed * (judged - passed) / judged + z * z / 4) / (judged + z * z)
    return (0.0 if passed == 0 else centre - half, 1.0 if passed == judged else centre + half)


def chance_of_such_a_fall(before: tuple[int, int], after: tuple[int, int]) -> Fraction:
    """Fisher's one-sided exact test: how likely so few passes afterwards are if nothing had changed."""
    passes = before[0] + after[0]
    trials = before[1] + after[1]
    ways = sum(comb(passes, k) * comb(trials - passes, after[1] - k) for k in range(after[0] + 1))
    return Fraction(ways, comb(trials, after[1]))
