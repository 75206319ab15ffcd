"""The numbers that only mark a list's items."""

import re

from evals.checks.grounding.unread_text import UnreadText

_MARKER = re.compile(
    r"(?:(?P<line>^[ \t>#|-]{0,12})|(?<=[ (]))(?P<number>\d{1,3})(?:[.)](?=\s)|(?(line)(?: +\||:(?= )| - )|(?!)))", re.M
)


def take_numbering(unread: UnreadText) -> int:
    """Strike out 1., 2., 3. and give the last. A number out of sequence is a statement, not a marker."""
    markers = list(_MARKER.finditer(unread.rest))
    has_second = any(marker["number"] == "2" for marker in markers)
    last = 0
    spans = []
    for marker in markers:
        number = int(marker["number"])
        opens = marker["line"] is not None or marker[0].endswith(")") or ":" in unread.before(marker.start(), 3)
        if 1 <= number <= last + 1 and (last or (opens and (has_second or marker["line"] is not None))):
            last = max(last, number)
            spans.append(marker.span())
    unread.strike(spans)
    return last
