"""Changing a part of a long text, such as instructions or seed code, without having the model repeat the rest."""

from typing import Literal

from blueprint.common.text import shorten
from blueprint.runtime.errors import Rejection


def replaced(text: str, old: str, new: str, subject: str) -> str:
    if (count := text.count(old)) != 1:
        advice = "Give more of the text around it." if count else "Give it exactly as it stands."
        raise Rejection("variant", f"{subject} must hold “{shorten(old, 100)}” once, not {count} times. {advice}")
    is_whole_line = not new and f"\n{old}\n" in f"\n{text}"
    return text.replace(f"{old}\n" if is_whole_line else old, new)


def joined(text: str, added: str, place: Literal["start", "end"]) -> str:
    """Adding what already stands there changes nothing."""
    lines, more = text.rstrip("\n").split("\n") if text.strip() else [], added.strip("\n").split("\n")
    if (lines[: len(more)] if place == "start" else lines[-len(more) :]) == more:
        return text
    return "\n".join([*more, *lines] if place == "start" else [*lines, *more]) + "\n"
