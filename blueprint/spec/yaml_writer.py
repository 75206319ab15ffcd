"""Writes plain data as YAML that reads back the same."""

import io
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from blueprint.spec.scalars import Unquoted, resolve

_BLOCK_SAFE = re.compile(r"\S.*[^\n]\n?", re.DOTALL)


def write_yaml(data: dict[str, Any] | list[Any], *, one_line: bool = False) -> str:
    yaml = YAML()
    yaml.default_flow_style = one_line
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 1_000_000
    out = io.StringIO()
    yaml.dump(_styled(data), out)
    return out.getvalue()


def _styled(value: Any) -> Any:
    if isinstance(value, dict):
        return {_styled_text(key, block=False): _styled(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_styled(item) for item in value]
    if isinstance(value, float) and resolve(Unquoted(repr(value))) != value:
        return repr(value)
    return _styled_text(value, block=True) if isinstance(value, str) else value


def _styled_text(text: str, *, block: bool) -> object:
    if block and "\n" in text and _BLOCK_SAFE.fullmatch(text) and re.sub("[\n\t]", "", text).isprintable():
        return LiteralScalarString(text)
    if not text.isprintable() or resolve(Unquoted(text)) != text or text == "<<":
        return DoubleQuotedScalarString(text)
    return text
