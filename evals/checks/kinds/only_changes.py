"""`only_changes`."""

from collections import Counter

from blueprint.common.text import plural
from evals.checks.evidence import Evidence, Finding, show_list


def only_changes(tables: tuple[str, ...], evidence: Evidence) -> Finding:
    allowed = {table.replace('"', "").removeprefix("public.") for table in tables}
    changed = Counter(change.table for change in evidence.changes)
    details = {change.table: change.detail for change in evidence.changes if changed[change.table] == 1}
    others = [
        f"{table} ({details.get(table) or plural(count, 'change')})"
        for table, count in changed.items()
        if table not in allowed
    ]
    if others:
        expected = f"only {', '.join(tables)} to change" if tables else "nothing to change"
        return Finding(False, f"expected {expected}, but there were changes in {show_list(others)}")
    return Finding(True, f"only {', '.join(changed)} changed" if changed else "nothing changed")
