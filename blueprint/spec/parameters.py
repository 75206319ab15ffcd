"""A tool's parameter: a JSON Schema, or just the name of a type."""

from typing import Annotated, Any

from pydantic import BeforeValidator, WithJsonSchema

from blueprint.common.text import suggest
from blueprint.spec.scalars import TypedNumber, Unquoted, as_typed, is_null, resolve

TYPE_NAMES = ("string", "integer", "number", "boolean", "array", "object")
_TEXT_KEYWORDS = frozenset({"type", "title", "description", "pattern", "format", "required"})
_VALUE_KEYWORDS = frozenset({"enum", "const", "default", "examples"})
_NOTES = frozenset(
    {"title", "description", "default", "examples", "deprecated", "required", "nullable", "$defs", "$comment"}
    | {"$schema", "then", "else", "minContains", "maxContains", "readOnly", "writeOnly"}
)


def _schema(written: Any) -> dict[str, Any]:
    if isinstance(written, str):
        written = {"type": written}
    if not isinstance(written, dict):
        raise ValueError("A parameter is a type, such as `string` or `integer`, or a JSON Schema.")
    schema: dict[str, Any] = resolve(_keep_text(written))
    kind = schema.get("type")
    if isinstance(kind, str) and kind not in TYPE_NAMES:
        raise ValueError(f"`{kind}` is not a parameter type. {suggest(kind, TYPE_NAMES)}")
    if not is_plain_type(schema):
        _check_schema(schema)
    return schema


def is_plain_type(schema: dict[str, Any]) -> bool:
    """Whether the schema asks for nothing but one type, so that jsonschema need not be imported."""
    return (
        schema.get("type") in TYPE_NAMES
        and schema.keys() <= {"type", "description", "default"}
        and isinstance(schema.get("description", ""), str)
    )


def as_meant(value: Any, schema: Any) -> Any:
    """A value from a builder's file, for a parameter with this schema. Where text is expected, `12E45` is text."""
    options = _alternatives(schema)
    if isinstance(value, list):
        items = {"anyOf": [option.get("items") for option in options]}
        return [as_meant(item, items) for item in value]
    if isinstance(value, dict):
        return {key: as_meant(item, _property(options, key)) for key, item in value.items()}
    types = {name for option in options for name in _types(option)}
    if isinstance(value, bool):
        return str(value).lower() if "string" in types and "boolean" not in types else value
    if isinstance(value, str) and "number" in types and "string" not in types:
        # A form keeps `12.50` as text, so as not to lose its zero.
        return resolve(Unquoted(value))
    fitting = {"number", "integer"} if isinstance(value, int) else {"number"}
    if isinstance(value, int | float) and "string" in types and types.isdisjoint(fitting):
        return str(value)
    return float(value) if isinstance(value, TypedNumber) else value


def _alternatives(schema: Any) -> list[dict[str, Any]]:
    if not isinstance(schema, dict):
        return []
    inner = [each for keyword in ("anyOf", "oneOf", "allOf") for each in schema.get(keyword, ())]
    return [schema, *(option for each in inner for option in _alternatives(each))]


def _property(options: list[dict[str, Any]], key: str) -> dict[str, Any]:
    return {"anyOf": [each.get("properties", {}).get(key, each.get("additionalProperties")) for each in options]}


def _types(schema: dict[str, Any]) -> list[str]:
    if "type" not in schema:
        return ["string"] if all(isinstance(choice, str) for choice in schema.get("enum", [None])) else []
    return [schema["type"]] if isinstance(schema["type"], str) else list(schema["type"])


def _keep_text(schema: Any) -> Any:
    """Where a schema expects text, `1.10` and `0` are text."""
    if isinstance(schema, list):
        return [_keep_text(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {}
    for keyword, value in schema.items():
        is_text_value = keyword in _VALUE_KEYWORDS and schema.get("type") == "string"
        if keyword == "properties" and isinstance(value, dict):
            kept[keyword] = {name: _keep_text(item) for name, item in value.items()}
        elif keyword in _TEXT_KEYWORDS or (is_text_value and not is_null(value)):
            kept[keyword] = as_typed(value)
        else:
            kept[keyword] = _keep_text(value)
    return kept


def _check_schema(schema: dict[str, Any]) -> None:
    from jsonschema import Draft202012Validator, SchemaError

    keywords = {*Draft202012Validator.VALIDATORS, *_NOTES}
    for keyword in schema:
        if keyword not in keywords and not keyword.startswith("x-"):
            raise ValueError(f"`{keyword}` is not a JSON Schema keyword. {suggest(keyword, sorted(keywords))}")
    if isinstance(schema.get("required"), str | bool):
        raise ValueError("A parameter is required unless it has a `default`. Remove `required`.")
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"This is not a valid JSON Schema: {error.message}.") from None


Parameter = Annotated[
    dict[str, Any],
    BeforeValidator(_schema),
    WithJsonSchema({"anyOf": [{"enum": list(TYPE_NAMES)}, {"type": "object"}]}),
]
