"""Statistics over repeated trials."""

from collections.abc import Sequence
from math import comb
from statistics import fmean


def pass_hat_k(tallies: Sequence[tuple[int, int]], most: int) -> dict[str, float | None]:
    """For each k, the chance that k trials of a case all pass. A tally is a case's (passed, judged)."""
    chances = {
        k: [comb(passed, k) / comb(judged, k) for passed, judged in tallies if judged >= k] for k in range(1, most + 1)
    }
    return {str(k): fmean(values) if values else None for k, values in chances.items()}
