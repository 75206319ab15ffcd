"""Decides whether a model may call a tool, and with the arguments that it sent."""

from collections.abc import Iterator, Mapping
from typing import Any

from blueprint.common.text import clean_text, shorten, suggest
from blueprint.runtime.errors import Fault, Rejection
from blueprint.runtime.tools import patterns
from blueprint.runtime.values import dump_json, load_json, to_json_value
from blueprint.spec.models import AppFile, Tool
from blueprint.spec.parameters import is_plain_type

Schemas = Mapping[str, dict[str, Any]]

_PYTHON_TYPES = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


def allowed_tool(app: AppFile, name: str, role: str) -> Tool:
    """Raises Rejection if there is no such tool for this role."""
    allowed = app.tools_for(role)
    if name not in app.tools:
        raise Rejection("unknown_action", f"There is no tool `{name}`. {suggest(name, allowed)}")
    if name not in allowed:
        raise Rejection("unauthorized_path", f"The role `{role}` may not use `{name}`.")
    return allowed[name]


def parse_arguments(sent: object) -> dict[str, Any]:
    """An empty string means no arguments."""
    try:
        if isinstance(sent, str):
            parsed = load_json(sent) if sent.strip() else {}
        else:
            parsed = {} if sent is None else to_json_value(sent)
    except (ValueError, Fault):
        parsed = None
    if not isinstance(parsed, dict):
        shown = shorten(clean_text(str(sent)), 200)
        raise Rejection("response_shape", f"The arguments must be one JSON object, not: {shown}")
    return parsed


def bind_arguments(parameters: Schemas, args: Mapping[str, Any]) -> dict[str, Any]:
    """The value of every parameter. Raises the first Rejection that applies, in the documented order."""
    required = [name for name, schema in parameters.items() if "default" not in schema]
    for name in required:
        if name not in args:
            raise Rejection("missing_kwarg", f"The argument `{name}` is required.")
    for name in required:
        if args[name] is None or (isinstance(args[name], str) and not args[name].strip()):
            raise Rejection("empty_kwarg", f"The argument `{name}` cannot be empty.")
    for name in args:
        if name not in parameters:
            raise Rejection("unknown_kwarg", f"There is no argument `{name}`. {suggest(name, parameters)}")
    given = {name: _whole_numbers(value, parameters[name]) for name, value in args.items() if value is not None}
    rejections = [found for name, value in given.items() for found in _rejections(name, value, parameters[name])]
    if rejections:
        raise min(rejections, key=lambda rejection: rejection.reason == "variant")
    return {name: given.get(name, schema.get("default")) for name, schema in parameters.items()}


def _whole_numbers(value: Any, schema: Any) -> Any:
    """JSON Schema counts 1042.0 as an integer, so the tool is given 1042."""
    if not isinstance(schema, dict):
        return value
    if isinstance(value, list):
        return [_whole_numbers(item, schema.get("items")) for item in value]
    if isinstance(value, dict):
        return {key: _whole_numbers(item, schema.get("properties", {}).get(key)) for key, item in value.items()}
    if isinstance(value, float) and value.is_integer() and "integer" in schema.get("type", ()):
        return int(value)
    return value


def _rejections(name: str, value: Any, schema: dict[str, Any]) -> Iterator[Rejection]:
    if is_plain_type(schema):
        if type(value) not in _PYTHON_TYPES[schema["type"]]:
            shown = shorten(dump_json(value), 100)
            yield Rejection("kwarg_type", f"The argument `{name}` must be of type {schema['type']}, not {shown}.")
        return

    # These are slow to load, and most parameters have a plain type.
    from jsonschema import Draft202012Validator, ValidationError, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    def bounded_pattern(validator: Any, pattern: str, instance: Any, _: Any) -> Iterator[ValidationError]:
        if isinstance(instance, str) and patterns.search(pattern, instance) is None:
            yield ValidationError(f"{instance!r} does not match {pattern!r}")

    validator = validators.extend(Draft202012Validator, {"pattern": bounded_pattern})  # type: ignore[no-untyped-call]
    try:
        # An empty registry, so that a `$ref` is never fetched from the network.
        errors = list(validator(schema, registry=Registry()).iter_errors(value))
    except (Unresolvable, RecursionError, patterns.PatternTooSlow) as error:
        raise Fault(f"The schema of `{name}` could not be applied: {error}") from error
    for error_found in errors:
        message = f"The argument `{name}` is wrong: {shorten(error_found.message, 500)}."
        yield Rejection("variant" if error_found.validator in ("enum", "const") else "kwarg_type", message)
