"""An action in a builder's words."""

from typing import Any

from blueprint.common.text import shorten


def call_in_words(action: str, args: dict[str, Any]) -> str:
    """The action and what it is about, such as `add_column jobs.due_on`."""
    column = args.get("column")
    names = [args.get(key) for key in ("set", "path", "table" if "name" not in args else "name")]
    about = " › ".join(name for name in names if isinstance(name, str))
    if isinstance(column, dict):
        column = column.get("name")
    if isinstance(column, str):
        about += f".{column}"
    return shorten(f"{action} {about}".strip(), 200)
