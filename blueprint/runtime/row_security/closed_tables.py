"""The tools and pages that use a secured table which no policy opens to any caller."""

from collections import defaultdict
from dataclasses import dataclass

from blueprint.runtime.row_security.policies import Policies
from blueprint.spec.analysis.used_parts import possible_sql
from blueprint.spec.analysis.uses import Place
from blueprint.spec.models import AppFile
from blueprint.spec.supabase_needs import AUDIENCES


@dataclass(frozen=True)
class ClosedUse:
    section: str
    """`tools` or `pages`."""
    name: str
    tables: list[str]
    limited_tables: list[str]
    """Its other secured tables, whose policies `as_owner` would lift too."""

    def __str__(self) -> str:
        sentence = (
            f"The {self.section.removesuffix('s')} `{self.name}` gets no rows from {_listed(self.tables)}: "
            "row-level security is on there, with no policy for any caller."
        )
        if self.limited_tables:
            sentence += f" If it saw every row, it would also show everyone’s rows of {_listed(self.limited_tables)}."
        return sentence


def closed_uses(app: AppFile, policies: Policies) -> list[ClosedUse]:
    closed = {
        table
        for table, its_policies in policies.by_table.items()
        if not any(policy.is_permissive and policy.is_for(each) for policy in its_policies for each in AUDIENCES)
    }
    found: dict[Place, set[str]] = defaultdict(set)
    for place, code in possible_sql(app):
        if place.section in ("tools", "pages") and not getattr(app, place.section)[place.name].as_owner:
            found[place] |= {use.table for each in AUDIENCES for use in policies.uses_in(code, each)}
    return [
        ClosedUse(place.section, place.name, sorted(tables & closed), sorted(tables - closed))
        for place, tables in found.items()
        if tables & closed
    ]


def _listed(tables: list[str]) -> str:
    return ", ".join(f"`{table}`" for table in tables)
