"""Decides which kind of field suits a parameter's JSON Schema."""

from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import unquote

from blueprint.web.app_pages.wording import in_words

Kind = Literal[
    "text", "email", "integer", "number", "date", "time", "datetime-local", "choice", "anything",
    "lines", "ticks", "pairs", "rows", "group", "json",
]  # fmt: skip

_FORMATS: dict[str, Kind] = {"email": "email", "date": "date", "time": "time", "date-time": "datetime-local"}
_COMPOUND = ("lines", "ticks", "pairs", "rows", "group", "json")
_DEEPEST = 6


@dataclass(frozen=True)
class Shape:
    """A schema with its references followed, and with "or null" left out: a blank field says that."""

    schema: dict[str, Any]
    root: dict[str, Any]
    followed: tuple[str, ...] = ()
    depth: int = 0

    @classmethod
    def of(cls, parameter: dict[str, Any]) -> "Shape":
        return cls({}, parameter).part(parameter)

    def part(self, written: Any) -> "Shape":
        schema = dict(written) if isinstance(written, dict) else {}
        followed = self.followed
        while True:
            reference = schema.pop("$ref", None)
            if reference is not None:
                target = None if reference in followed else self._target(reference)
                schema = (target or {"type": "object"}) | schema
                followed = (*followed, reference)
            elif keyword := next((key for key in ("allOf", "anyOf", "oneOf") if len(_options(schema, key)) == 1), None):
                schema = _options(schema, keyword)[0] | {key: item for key, item in schema.items() if key != keyword}
            else:
                return Shape(schema, self.root, followed, self.depth + 1)

    @property
    def item(self) -> "Shape":
        return self.part(self.schema.get("items" if "array" in self.types else "additionalProperties"))

    @property
    def types(self) -> set[str]:
        if "type" not in self.schema:
            implied = {"properties", "items"} & self.schema.keys()
            if implied:
                return {"object" if "properties" in implied else "array"}
            return {name for option in self._alternatives for name in option.types}
        named = self.schema["type"]
        return ({named} if isinstance(named, str) else set(named)) - {"null"}

    @property
    def choices(self) -> dict[str, Any]:
        """The values that it may take, by what a form posts for each."""
        if "const" in self.schema or "enum" in self.schema:
            values = self.schema["enum"] if "enum" in self.schema else [self.schema["const"]]
            return {text: value for value in values if (text := " ".join(in_words(value).split()))}
        if self.types == {"boolean"}:
            return {in_words(value): value for value in (True, False)}
        offered = [option.choices for option in self._alternatives]
        return {text: value for each in offered for text, value in each.items()} if all(offered) else {}

    @property
    def kind(self) -> Kind:
        types = self.types
        if self.depth > _DEEPEST:
            return "json"
        if self.choices:
            return "choice"
        if types == {"string"}:
            return _FORMATS.get(self.schema.get("format", ""), "text")
        if types and types <= {"integer", "number"}:
            return "number" if "number" in types else "integer"
        if types == {"array"} and "prefixItems" not in self.schema:
            kind = self.item.kind
            if kind == "choice":
                return "ticks"
            return "rows" if kind in _COMPOUND else "lines"
        if types == {"object"} and self.schema.get("properties"):
            return "group"
        if types == {"object"} and not self._alternatives and self.item.kind not in _COMPOUND:
            return "pairs"
        return "json" if types and types <= {"array", "object"} else "anything"

    @property
    def _alternatives(self) -> list["Shape"]:
        options = _options(self.schema, "anyOf") + _options(self.schema, "oneOf")
        return [self.part(option) for option in options] if self.depth <= _DEEPEST else []

    def _target(self, reference: str) -> dict[str, Any] | None:
        start, *steps = unquote(reference).split("/")
        found: Any = self.root if start == "#" else None
        for step in steps:
            found = found.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(found, dict) else None
        return found if isinstance(found, dict) else None


def _options(schema: dict[str, Any], keyword: str) -> list[dict[str, Any]]:
    return [each for each in schema.get(keyword, ()) if isinstance(each, dict) and each.get("type") != "null"]
