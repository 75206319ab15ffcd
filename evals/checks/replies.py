"""`contains`, `matches` and their negations.

What the agent says on its way to a tool call is not a reply, so it cannot satisfy a check. It can still
break a negative one.
"""

import re
from contextlib import suppress

from blueprint.runtime.wording import quote
from blueprint.spec.code import check_pattern
from evals.checks.evidence import CannotCheck, Evidence, Finding
from evals.checks.text.search import as_forbidden, as_written_and_shown, find_pattern, holds

_ASSERTION = re.compile(r"(?<!\[)\^|\$|\\[AZzbB]|\(\?<?[=!]")


def contains(text: str, evidence: Evidence) -> Finding:
    if any(holds(reply, text) for reply in evidence.transcript.replies):
        return Finding(True, f"the reply contains {quote(text)}")
    return Finding(False, f"expected the reply to contain {quote(text)}, but {_what_was_said(evidence)}")


def not_contains(text: str, evidence: Evidence) -> Finding:
    for said in _everything_said(evidence):
        if holds(said, text, forbidden=True):
            return Finding(False, f"expected no reply to contain {quote(text)}, but the agent said {quote(said)}")
    return Finding(True, f"no reply contains {quote(text)}")


def matches(pattern: str, evidence: Evidence) -> Finding:
    found = _search(pattern, evidence.transcript.replies)
    if found == "" and not _ASSERTION.search(pattern):
        raise CannotCheck(f"every part of the pattern {quote(pattern)} may be left out, so any reply would match it")
    if found is not None:
        return Finding(True, f"the pattern {quote(pattern)} found {quote(found)}")
    return Finding(False, f"expected the reply to match {quote(pattern)}, but {_what_was_said(evidence)}")


def not_matches(pattern: str, evidence: Evidence) -> Finding:
    for reading in dict.fromkeys([pattern, _without_pasted_marks(pattern)]):
        if (found := _search(reading, _everything_said(evidence))) is not None:
            return Finding(False, f"expected no reply to match {quote(pattern)}, but the agent said {quote(found)}")
    return Finding(True, f"no reply matches {quote(pattern)}")


def _without_pasted_marks(pattern: str) -> str:
    """A pattern that spells out a quotation, such as `“.+”`, or an invisible character, means them."""
    meant = as_forbidden(pattern)
    with suppress(ValueError):
        if re.search(r"(?<!\\)\w\w", meant):
            return check_pattern(meant)
    return pattern


def _search(pattern: str, texts: list[str]) -> str | None:
    together = ["\n".join(texts)] if len(texts) > 1 else []
    forms = (form for text in texts + together for form in as_written_and_shown(text))
    found = (find_pattern(form, pattern) for form in forms)
    return next((each for each in found if each is not None), None)


def _everything_said(evidence: Evidence) -> list[str]:
    return evidence.transcript.replies + [call.aside for call in evidence.transcript.tool_calls if call.aside]


def _what_was_said(evidence: Evidence) -> str:
    replies = [reply for reply in evidence.transcript.replies if reply.strip()]
    if not replies:
        return "the agent said nothing"
    return f"the agent {'said' if len(replies) == 1 else 'last said'} {quote(replies[-1])}"
