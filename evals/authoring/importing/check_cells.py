"""The checks that one cell stands for."""

from typing import Any

from blueprint.common.problems import InvalidData
from evals.authoring.importing.columns import ASSERTION
from evals.checks.base import Check
from evals.checks.editing.cells import structured
from evals.checks.nested import as_list
from evals.checks.registry import KINDS, CheckEntry

_ASSERTIONS = {name: kind.kind for kind in KINDS.values() for name in kind.promptfoo_names}


def checks_in(column: str, cell: Any) -> list[CheckEntry]:
    """`column` is a check's name, `expect` or ASSERTION. Raises ValueError."""
    if column == ASSERTION:
        column, cell = _assertion(text_of(cell))
    if column == "expect":
        written = as_list(structured(cell))
    else:
        written = [{column: expected} for expected in _expected_in(KINDS[column], cell)]
    try:
        return [CheckEntry.parse(data) for data in written]
    except InvalidData as invalid:
        raise ValueError(" ".join(mistake.message for mistake in invalid.mistakes)) from None


def warning_of(column: str, cell: Any) -> str | None:
    """That the cell may not be read as it was meant."""
    return KINDS[column].cell_warning(cell) if column in KINDS and isinstance(cell, str) else None


def text_of(cell: Any) -> str:
    if isinstance(cell, dict | list):
        raise ValueError("This should be text, not a list or an object.")
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def _assertion(text: str) -> tuple[str, str]:
    name, _, value = text.partition(":")
    kind = _ASSERTIONS.get(name.strip().lower())
    if kind is None:
        known = ", ".join(f"`{name}:`" for name in _ASSERTIONS)
        raise ValueError(f"Of promptfoo's assertions, only these can be imported: {known}")
    return kind, value.strip()


def _expected_in(kind: type[Check], cell: Any) -> list[Any]:
    if kind.cell_holds == "text":
        texts = [text_of(item) for item in as_list(cell) if item is not None]
        return [expected for text in texts for expected in kind.from_cell(text)]
    if isinstance(cell, str) and not cell.lstrip().startswith(("{", "[")):
        return kind.from_cell(cell.strip())
    value = structured(cell)
    return [value] if kind.cell_holds == "list" else as_list(value)
