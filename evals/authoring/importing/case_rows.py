"""One row of a sheet of cases, with each of its cells read."""

from dataclasses import dataclass, field
from typing import Any

from blueprint.common.text import unix_newlines
from evals.authoring.importing.check_cells import checks_in, text_of, warning_of
from evals.authoring.importing.columns import CHECKS, SheetColumn, same_as
from evals.authoring.importing.sheet import Findings, Formatted, SheetRow, is_blank, usable
from evals.checks.editing.cells import structured
from evals.checks.registry import CheckEntry

AGREES = "The agent's reply agrees with this expected response, in meaning if not in wording: "


@dataclass
class ImportedRow:
    """The values and checks that one row gives."""

    number: int
    values: dict[str, Any] = field(default_factory=dict)
    """By meaning. A blank cell has no entry."""
    columns: dict[str, SheetColumn] = field(default_factory=dict)
    checks: list[tuple[CheckEntry, str]] = field(default_factory=list)
    """Each with its column's heading."""
    is_sound: bool = True


def read_row(row: SheetRow, columns: list[SheetColumn], findings: Findings) -> ImportedRow:
    read = ImportedRow(row.number)
    for column in columns:
        if not (meaning := column.meaning) or is_blank(cell := row.cells[column.index]):
            continue
        if not usable(cell, row.number, column.heading, findings):
            read.is_sound = False
            continue
        try:
            if meaning in CHECKS:
                read.checks += [(check, column.heading) for check in checks_in(meaning, cell)]
                warning = warning_of(meaning, cell)
                if warning:
                    findings.warn(warning, row.number, column.heading)
            elif (other := read.columns.setdefault(meaning, column)) is not column:
                raise ValueError(same_as(other))
            elif meaning == "response":
                read.checks += [(check, column.heading) for check in _agreement(cell)]
            else:
                read.values[meaning] = _value(meaning, cell)
        except ValueError as error:
            findings.reject(str(error), row.number, column.heading)
            read.is_sound = False
    return read


def _agreement(cell: Any) -> list[CheckEntry]:
    """A list holds answers of which any one will do."""
    items = cell if isinstance(cell, list) else [cell]
    answers = [text_of(item).strip() for item in items if not is_blank(item)]
    return checks_in("rubric", AGREES + "\nOr with this one: ".join(answers)) if answers else []


def _value(meaning: str, cell: Any) -> Any:
    if meaning == "turns":
        if not isinstance(turns := structured(cell), list):
            raise ValueError("This should be a list of turns. In a sheet, use a `conversation number` column.")
        return [{"say": turn} if isinstance(turn, str) else turn for turn in turns]
    if meaning == "user":
        return cell if isinstance(cell, dict) else {"email": text_of(cell).strip()}
    if meaning == "now" and isinstance(cell, Formatted):
        return cell.plain
    match meaning, cell:
        case "say", [{"role": "user", "content": str(content)}]:
            cell = content
    text = unix_newlines(text_of(cell)).strip()
    return text.removesuffix(".0") if meaning == "conversation" else text
