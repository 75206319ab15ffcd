"""The comments with which a server marks a set that does not fit the app that it is downloaded with.

A folder loads in spite of what its marks name, so the server's own zip can come back, and a typo is still refused.
"""

import re
from collections.abc import Iterable

from blueprint.common.problems import Mistake

_MARK = "# Does not fit this version of the app: "
_MARK_LINE = re.compile(rf"(?m)(?:^|(?<=\ufeff)){_MARK}([^\r\n]*)(?:\r?\n|\Z)")


def with_marks(source: str, mistakes: Iterable[Mistake]) -> str:
    marks = "".join(f"{_MARK}{cause}\n" for cause in dict.fromkeys(map(cause_of, mistakes)))
    byte_order_mark = "\ufeff" * source.startswith("\ufeff")
    return byte_order_mark + marks + source.removeprefix(byte_order_mark)


def without_marks(source: str) -> str:
    return _MARK_LINE.sub("", source) if _MARK in source else source


def marked_causes(source: str) -> set[str]:
    return {cause.strip() for cause in _MARK_LINE.findall(source)} if _MARK in source else set()


def cause_of(mistake: Mistake) -> str:
    """On one line, and without the advice, which changes with the app's other names."""
    sentence = re.split(r"(?<=`\.) ", mistake.message)[0]
    return "".join(filter(str.isprintable, " ".join(sentence.split())))
