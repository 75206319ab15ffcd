"""A check's part of the case form, as plain data. `templates/evals/parts/check_controls.html` draws it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from blueprint.spec.models import AppFile
from blueprint.web.form_state import Field
from evals.checks.editing.value_rows import COMPARISONS


@dataclass
class FormInput:
    """One labelled control. Its options are those of the `field` template tag."""

    shape = "input"
    field: Field
    label: str
    widget: Literal["text", "number", "select", "textarea", "code", "checkbox"] = "text"
    choices: Iterable[tuple[str, str] | str] = ()
    _: KW_ONLY
    placeholder: str = ""
    help: str = ""
    size: str = ""
    optional: bool = False
    redraws: bool = False
    first: bool = False


@dataclass
class ValueRows:
    """Lines that each name a part of an expected value, a comparison and what to compare with. See `value_rows`."""

    shape = "value_rows"
    holder: Field
    noun: str = "Part"
    add: str = "Add a part"
    _: KW_ONLY
    suggestions: str = ""
    comparisons: Sequence[tuple[str, str]] = COMPARISONS
    numbered: bool = False
    single: bool = False


@dataclass
class CallInputs:
    """Tool calls, each with its arguments, that the builder can add to and remove from."""

    shape = "calls"
    field: Field
    app: AppFile
    rows_of: Callable[[Field], ValueRows]

    @property
    def items(self) -> Iterator[tuple[Field, list["Control"]]]:
        for call in self.field:
            tool = FormInput(call["tool"], "Tool", "select", self.app.tools, redraws=True, first=True, size="half")
            yield call, [tool, self.rows_of(call)]


Control = FormInput | ValueRows | CallInputs


@dataclass
class CheckForm:
    """The controls that stand beside the choice of check, and those under it."""

    beside: Sequence[Control] = ()
    below: Sequence[Control] = ()
    note: str = ""


def times_input(fields: Field) -> FormInput:
    return FormInput(fields["times"], "Times", "number", placeholder="1 or more", size="slim")


def argument_rows(
    fields: Field, add: str = "Check an argument", comparisons: Sequence[tuple[str, str]] = COMPARISONS
) -> ValueRows:
    """Offers the parameters of the tool that is chosen in `fields`."""
    return ValueRows(fields, "Argument", add, suggestions=f"arguments-{fields.text('tool')}", comparisons=comparisons)


def comma_separated(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
