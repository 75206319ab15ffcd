"""Adds the checks that would have noticed to their cases."""

from collections.abc import Iterable

from evals.checks.registry import parse_check
from evals.improve.blind_spots.results import Sabotage
from evals.spec.models import SetSpec
from evals.spec.set_file import SetFile


def has_its_check(spec: SetSpec, sabotage: Sabotage) -> bool:
    checks = [check.as_data() for case in spec.cases if case.title == sabotage.case for check in case.expect]
    return sabotage.check is not None and parse_check(sabotage.check).as_data() in checks


def with_checks(file: str, text: str, sabotages: Iterable[Sabotage]) -> str:
    """The set's text, otherwise as it was. Raises InvalidFiles."""
    source = SetFile(file, text)
    spec = source.spec
    for sabotage in sabotages:
        titles = [case.title for case in spec.cases]
        if sabotage.check and sabotage.case in titles and not has_its_check(spec, sabotage):
            data = spec.as_data()
            data["cases"][titles.index(sabotage.case)].setdefault("expect", []).append(sabotage.check)
            spec = SetSpec.parse(data)
    return text if spec is source.spec else source.changed_to(spec)
