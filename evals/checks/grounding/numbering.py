"""The numbers that only mark a list's items."""

import re

from evals.checks.grounding.sheet import UnreadText

_MARKER = re.compile(
    r"(?:(?P<line>^[ \t>#|-]{0,12})|(?<=[ (]))(?P<number>\d{1,3})(?:[.)](?=\s)|(?(line)(?: +\||:(?= )| - )|(?!)))", re.M
)


def take_numbering(sheet: UnreadText) -> int:
    """Strike out 1., 2., 3. and give the last. A number out of sequence is a statement, not a marker."""
    markers = list(_MARKER.finditer(sheet.left))
    has_second = any(marker["number"] == "2" for marker in markers)
    last, spans = 0, []
    for marker in markers:
        number = int(marker["number"])
        opens = marker["line"] is not None or marker[0].endswith(")") or ":" in sheet.before(marker.start(), 3)
        if 1 <= number <= last + 1 and (last or (opens and (has_second or marker["line"] is not None))):
            last = max(last, number)
            spans.append(marker.span())
    sheet.strike(spans)
    return last
