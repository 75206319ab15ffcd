"""A tool's parameter: a JSON Schema, or just the name of a type."""

from typing import Annotated, Any

from pydantic import BeforeValidator, WithJsonSchema

from blueprint.spec.scalars import as_typed, is_null, resolve
from blueprint.spec.text import suggest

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
