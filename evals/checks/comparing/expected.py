"""The types with which checks say what they expect."""

from typing import Annotated, Any

from pydantic import AfterValidator, GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

from blueprint.common.text import suggest
from blueprint.spec.base import Spec, TypedValue
from blueprint.spec.code import check_pattern
from blueprint.spec.scalars import TEXT_MATCHERS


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
"""A value, any part of which may be a matcher such as `{$contains: shipped}`."""


class Abbreviated(Spec):
    """An expectation that can also be written as one word."""

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        return {"anyOf": [{"type": "string"}, handler(schema)]}
