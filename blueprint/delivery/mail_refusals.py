"""Whether a mail server's refusal is final, or waits for the operator to mend the sender or the account."""

import re
from typing import Literal

from blueprint.delivery.errors import NotYet, Undeliverable

Stage = Literal["RCPT", "DATA"]

_NAMES = re.compile(r"\S*@\S*|[\w.-]+\.[a-z]{2,}", re.IGNORECASE)
_SIGN_IN_CODES = (530, 534, 535, 538)
# The numbers are the enhanced status codes of RFC 3463 and its successors. Many servers give only words.
_ABOUT_THE_SENDER = re.compile(r"sender (address|verif)|send ?as|\b5\.1\.[78]\b", re.IGNORECASE)
_ABOUT_THE_RECIPIENT = re.compile(
    r"\b5\.(1\.([1-6]|10)|2\.[1-3])\b|user unknown|unknown user|no such user", re.IGNORECASE
)
_ABOUT_THE_ACCOUNT = re.compile(
    r"""(?ix)
      sender | \bfrom'?"?:?\ (address|domain|header|field) | relay | rcpthosts | client\ host
    | authenticat | not\ (been\ )?verified | unverified | \b(spf|dkim|dmarc)\b
    | sending\ (limit|quota|rate|paused|suspended) | (allowed|authori[sz]ed|permitted)\ to\ send
    | \b5\.4\.5\b | \b5\.7\.(8|9|1[0-4]|2[0-7]|57|60)\b
    """
)
_ABOUT_POLICY = re.compile(r"\b5\.7\.\d")


def refusal_at(stage: Stage, code: int, text: bytes | str) -> NotYet | Undeliverable:
    words = text.decode(errors="replace") if isinstance(text, bytes) else text
    kind = NotYet if code < 500 or _operator_can_mend(stage, code, words) else Undeliverable
    return kind(f"The mail server answered {code}: {words}")


def _operator_can_mend(stage: Stage, code: int, words: str) -> bool:
    # An address such as relay@example.com says nothing of the reason.
    reason = _NAMES.sub(" ", words)
    if code in _SIGN_IN_CODES or _ABOUT_THE_SENDER.search(reason):
        return True
    if _ABOUT_THE_RECIPIENT.search(reason):
        return False
    # Before it has seen the message, a server's policy can only be about who may send through it.
    return bool(_ABOUT_THE_ACCOUNT.search(reason) or (stage == "RCPT" and _ABOUT_POLICY.search(reason)))
