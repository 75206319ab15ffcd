"""A whole number in a form."""

from blueprint.web.form_state import Field


def read_count(field: Field, least: int, most: int) -> int | None:
    """None, with the field marked, if it holds anything else."""
    text = field.field_text.strip()
    if text.isdecimal() and len(text) < 10 and least <= int(text) <= most:
        return int(text)
    field.reject(f"Type a whole number from {least:,} to {most:,}.")
    return None
