"""The checks that a case can list under `expect`."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, GetJsonSchemaHandler, model_validator
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

from blueprint.common.text import closest, shorten, suggest
from blueprint.runtime.tools.outbound import OutboundKind
from blueprint.spec.base import Spec, Text, TypedValue
from blueprint.spec.code import Pattern, check_pattern
from blueprint.spec.models import AppFile, OneOrMore
from blueprint.spec.parameters import as_meant
from blueprint.spec.scalars import TEXT_MATCHERS, Unquoted, is_null


def _check_matchers(value: Any) -> Any:
    if isinstance(value, list):
        for item in value:
            _check_matchers(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if not key.startswith("$"):
                _check_matchers(item)
            elif key not in TEXT_MATCHERS:
                raise ValueError(f"There is no `{key}`. {suggest(key, TEXT_MATCHERS)}")
            elif len(value) > 1 or not isinstance(item, str) or not item.strip():
                raise ValueError(f"`{key}` stands alone and takes some text, as in `{{{key}: shipped}}`.")
            elif key == "$matches":
                check_pattern(item)
    return value


Expected = Annotated[TypedValue, AfterValidator(_check_matchers)]


class Abbreviated(Spec):
    """A check that can also be written as one word."""

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        return {"anyOf": [{"type": "string"}, handler(schema)]}


class CallPattern(Abbreviated):
    tool: Text
    args: dict[str, Expected] = {}
    """Only the arguments named here are compared."""
    times: int | None = Field(None, ge=0)
    """Exactly this often. Default: at least once."""

    @classmethod
    def expand_shorthand(cls, data: Any) -> Any:
        return {"tool": data} if isinstance(data, str) else data


class SendPattern(Abbreviated):
    kind: OutboundKind | None = None
    name: Text | None = None
    """The notification, the signal, or the role that an invite is for."""
    args: dict[str, Expected] = {}
    times: int | None = Field(None, ge=0)

    @classmethod
    def expand_shorthand(cls, data: Any) -> Any:
        if isinstance(data, str):
            return {} if data == "any" else {"name": str(data)}
        return data

    def covers(self, kind: str) -> bool:
        return self.kind in (None, kind) or (self.kind, kind) == ("notification", "hook_notify")


class Query(Spec):
    sql: Text
    """One read-only query. It may use `:now` and `:me.KEY`."""
    equals: Expected
    """A value, for one row of one column; otherwise a list of rows."""


class ReferenceCall(Spec):
    tool: Text
    args: dict[str, TypedValue] = {}

    def args_in(self, app: AppFile) -> dict[str, Any]:
        """With what was typed for a text parameter as that text."""
        parameters = app.tools[self.tool].parameters if self.tool in app.tools else {}
        return {name: as_meant(value, parameters.get(name)) for name, value in self.args.items()}


def _column(name: str) -> str:
    if "." not in name:
        raise ValueError(f"Write `{name}` as TABLE.COLUMN.")
    return name


class EndsLike(Spec):
    calls: tuple[ReferenceCall, ...]
    ignore: Annotated[tuple[Annotated[Text, AfterValidator(_column)], ...], OneOrMore] = ()
    """Columns not to compare, as TABLE.COLUMN."""
    allow_refused: bool = False
    """Give a verdict even if one of the calls is refused, or none of them changes a row."""

    @classmethod
    def expand_shorthand(cls, data: Any) -> Any:
        return {"calls": data} if isinstance(data, list) else data

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        whole = handler(schema)
        return {"anyOf": [handler.resolve_ref_schema(whole)["properties"]["calls"], whole]}


class Score(Spec):
    criteria: Text
    at_least: int = Field(ge=1, le=5)


_CALLED_ELSEWHERE = {
    "must_include": "contains",
    "includes": "contains",
    "must_not_include": "not_contains",
    "excludes": "not_contains",
    "regex": "matches",
}


class Check(Spec):
    """One of these keys."""

    contains: Text | None = None
    """The agent's replies hold this text."""
    not_contains: Text | None = None
    matches: Pattern | None = None
    """This regular expression is found in the agent's replies."""
    not_matches: Pattern | None = None
    calls: CallPattern | None = None
    """This tool ran without error."""
    not_calls: CallPattern | None = None
    """The agent did not even try this tool."""
    sends: SendPattern | None = None
    """This outbound call would have been sent."""
    not_sends: SendPattern | None = None
    """`any` forbids every outbound call."""
    query: Query | None = None
    """The database holds this afterwards."""
    only_changes: Annotated[tuple[Text, ...], OneOrMore] | None = None
    """No other table's rows changed. `[]` means that nothing did."""
    ends_like: EndsLike | None = None
    """The same rows changed, to the same values, as these calls would have changed."""
    grounded: bool | None = None
    """The replies state no number, date, address or database value that the agent was not given."""
    rubric: Text | None = None
    """The judge finds this statement true."""
    score: Score | None = None
    """The judge's score, from 1 to 5, reaches `at_least`."""

    @classmethod
    def likeliest(cls, key: str, others: Iterable[str] = ()) -> str | None:
        """The check that `key` is closest to, by its own name or by other tools' names for it."""
        close = closest(key, [*cls.model_fields, *_CALLED_ELSEWHERE, *others])
        return close if close in cls.model_fields else _CALLED_ELSEWHERE.get(close or "")

    @classmethod
    def key_advice(cls, key: str) -> str | None:
        return (check := cls.likeliest(key)) and f"Did you mean `{check}`?"

    @classmethod
    def expand_shorthand(cls, data: Any) -> Any:
        if isinstance(data, str):
            name, *rest = re.split(r"[:：]\s*|\s+", data, maxsplit=1)
            example = f"{name}: {''.join(rest) or '…'}" if name in cls.model_fields else f"contains: {data}"
            raise ValueError(f"A check is a name and a value, with `: ` between, such as `{shorten(example, 80)}`.")
        if not isinstance(data, dict):
            return data
        for key, value in data.items():
            if (value is None or value == "") and key in cls.model_fields:
                raise ValueError(f"`{key}` needs a value.")
        # In `contains: null`, the word is what to look for.
        return {
            key: str(value) if isinstance(value, Unquoted) and is_null(value) else value for key, value in data.items()
        }

    @model_validator(mode="after")
    def _is_one_check(self) -> Self:
        kinds = [kind for kind, value in vars(self).items() if value is not None]
        if not kinds:
            raise ValueError(f"This check is empty. {suggest('', type(self).model_fields)}")
        if len(kinds) > 1:
            raise ValueError(f"`{kinds[0]}` and `{kinds[1]}` are two checks. Start each with its own `- `.")
        if self.grounded is False:
            raise ValueError("`grounded: false` checks nothing. Write `grounded: true`, or remove it.")
        if kinds[0].startswith("not_") and getattr(self.expected, "times", None) is not None:
            raise ValueError(f"`{self.kind}` takes no `times`. For an exact count, use `{self.kind[4:]}`.")
        return self

    @property
    def kind(self) -> str:
        """Empty only for what was salvaged of a mistyped check."""
        for kind, value in vars(self).items():
            if value is not None:
                return kind
        return ""

    @property
    def expected(self) -> Any:
        return getattr(self, self.kind)


class Intent(Check):
    """A case's `intent`, as the check that the judge decides."""

    intent: Text


JUDGED = frozenset({"intent", "rubric", "score"})
NEEDS_DATABASE = frozenset({"query", "ends_like", "grounded"})
