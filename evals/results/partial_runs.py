"""Comparing runs of which one stopped early, and so says nothing of the later cases."""

from collections.abc import Sequence

from evals.results.compare import Comparison, compare
from evals.results.records import RunResult


def compare_played(before: Sequence[RunResult], after: Sequence[RunResult]) -> Comparison:
    old, new = ({run.set: run for run in runs} for runs in (before, after))
    notes = []
    for slug in [slug for slug in new if slug in old]:
        was, now = old[slug], new[slug]
        old[slug], new[slug] = _as_far_as(was, now), _as_far_as(now, was)
        left_out = len(was.cases) + len(now.cases) - len(old[slug].cases) - len(new[slug].cases)
        if left_out:
            cases = "1 later case is" if left_out == 1 else f"{left_out:,} later cases are"
            notes.append(f"A run of `{slug}` played only its first cases, so {cases} left out.")
            if _played_the_same(old[slug], new[slug]):
                old[slug] = old[slug].model_copy(update={"set_digest": now.set_digest})
        if "cancelled" in (was.status, now.status):
            notes.append(f"A run of `{slug}` was cancelled, so the cases that it did not finish are unjudged.")
    comparison = compare(list(old.values()), list(new.values()))
    comparison.notes = notes + comparison.notes
    return comparison


def _as_far_as(run: RunResult, other: RunResult) -> RunResult:
    """Without the cases after the last one that a partial run reached."""
    if other.kind != "partial":
        return run
    names = {case.name for case in other.cases}
    own_names = {case.name for case in run.cases}
    renamed = {case.script_digest for case in other.cases if case.script_digest and case.name not in own_names}
    reached = [n for n, case in enumerate(run.cases, 1) if case.name in names or case.script_digest in renamed]
    return run.model_copy(update={"cases": run.cases[: max(reached, default=0)]})


def _played_the_same(one: RunResult, other: RunResult) -> bool:
    """A partial run's digest covers only its own cases, so the digests cannot say."""
    if one.setup is None or other.setup is None:
        return False
    is_same_setup = one.setup.model_dump(exclude={"app_digest"}) == other.setup.model_dump(exclude={"app_digest"})
    return is_same_setup and [case.digest for case in one.cases] == [case.digest for case in other.cases]
