"""Finds the name that a text gives for an email address."""

import re
from collections.abc import Iterator

from evals.authoring.from_conversation import word_lists
from evals.authoring.from_conversation.spelling import EMAIL, tokens_of

_WORD = re.compile(r"[^\W\d_]+(?:(?:-|['’](?!(?:s|m|ll|d|ve|re|t)\b))[^\W\d_]+)*")
_NAME_THEN_ADDRESS = re.compile(
    r"""[*"'”]*(?:['’]s\ |\s*[<(\[,.:|–—-]|\ at|\s)[\s*]*
    (?:(?:and\ |with\ )?(?:my\ |her\ |his\ |their\ |whose\ )?(?:mailto|e-?mail)(?:\ address)?(?:\ is)?[:*\s]*)?""",
    re.IGNORECASE | re.VERBOSE,
)
_LOWER_CASE_NAME = re.compile(r"\b([^\W\d_]{2,30}) ([^\W\d_]{2,30}) ?<@+>")
_ADDRESS_THEN_NAME = re.compile(r"""[>*]*\s*[(,|–—-][\s*"]*""")
_ENDS_A_SENTENCE = re.compile(r"(?:^|[.:!?\n])\s*$")
_NOBODY = word_lists.NOT_NAMES | word_lists.ORGANISATIONS | word_lists.PEOPLE
_MOST_WORDS = 5


def names_in_addresses(text: str, emails: list[str]) -> Iterator[str]:
    """Those that the addresses themselves spell, as `jobrien@` does José O'Brien."""
    mailboxes = {each for email in emails for each in _mailbox_words(email)}
    plain = EMAIL.sub(lambda match: "@" * len(match[0]), text)
    for run in _capitalised_runs(plain):
        spelt = [word for word in run if _key(word[0]) in mailboxes]
        keys = [_key(word[0]) for word in run]
        joined = {keys[0] + keys[-1], keys[0][0] + keys[-1], keys[0] + keys[-1][0], keys[-1] + keys[0][0]}
        if len(run) > 1 and joined & mailboxes:
            yield _text_of(run)
        elif spelt and (len(run) > 1 or keys[0] not in word_lists.NAMES_THAT_ARE_WORDS):
            # "Forward Ana Silva": the first word has its capital only because it opens the sentence.
            opens = len(run) > 2 and run[0] not in spelt and _opens_a_sentence(run[0])
            yield _text_of(run[1:] if opens else run)
    for email in emails:
        parts = re.split(r"[._-]", email.partition("@")[0])
        if len(parts) > 1 and all(part.isalpha() and len(part) > 1 and part.lower() not in _NOBODY for part in parts):
            yield from re.findall(rf"\b{' '.join(parts)}\b", plain, re.IGNORECASE)


def names_beside_addresses(text: str) -> Iterator[tuple[str, bool]]:
    """As in `Ana Silva <as77@…>`, each with whether brackets leave no doubt. A single word needs them."""
    emails = list(EMAIL.finditer(text))
    starts = {email.start(): email for email in emails}
    plain = EMAIL.sub(lambda match: "@" * len(match[0]), text)
    for words in _LOWER_CASE_NAME.findall(plain):
        if all(word.islower() and word not in _NOBODY for word in words):
            yield " ".join(words), True
    gaps_after = (_ADDRESS_THEN_NAME.match(plain, email.end()) for email in emails)
    after = {gap.end(): (email, gap) for email, gap in zip(emails, gaps_after, strict=True) if gap}
    for run in _capitalised_runs(plain):
        gap = _NAME_THEN_ADDRESS.match(plain, run[-1].end())
        if gap and gap.end() in starts and gap[0].strip() != ".":
            email = starts[gap.end()]
        elif run[0].start() in after:
            email, gap = after[run[0].start()]
        else:
            continue
        is_the_company = _key(run[0][0]) in tokens_of(email[0].partition("@")[2])[:1]
        is_spelt = any(_key(word[0]) in _mailbox_words(email[0]) for word in run)
        if is_the_company or is_spelt:
            continue
        if "<" in gap[0] or ("(" in gap[0] and len(run) > 1):
            yield _text_of(run), True
        elif len(run) > 1 or ("(" in gap[0] and not _opens_a_sentence(run[0])):
            yield _text_of(run), False


def _capitalised_runs(text: str) -> Iterator[list[re.Match[str]]]:
    """Words in a row that could be one name, with the likes of `da` and `van` inside it."""
    run: list[re.Match[str]] = []
    for word in _WORD.finditer(text):
        is_name = word[0][0].isupper() and word[0].lower() not in _NOBODY
        is_particle = word[0] in word_lists.NOBODY_IN_PARTICULAR - {"and", "the", "of"}
        if run and (text[run[-1].end() : word.start()] != " " or not (is_name or is_particle)):
            yield from _as_name(run)
            run = []
        if is_name or (run and is_particle):
            run.append(word)
    yield from _as_name(run)


def _as_name(run: list[re.Match[str]]) -> Iterator[list[re.Match[str]]]:
    while run and run[-1][0].islower():
        run = run[:-1]
    if 0 < len(run) <= _MOST_WORDS and len(_text_of(run)) > 1:
        yield run


def _mailbox_words(email: str) -> set[str]:
    words = [word for word in tokens_of(email.partition("@")[0]) if not word.isdecimal()]
    return {*words, "".join(words)}


def _key(word: str) -> str:
    return "".join(tokens_of(word))


def _text_of(run: list[re.Match[str]]) -> str:
    return " ".join(word[0] for word in run)


def _opens_a_sentence(word: re.Match[str]) -> bool:
    return _ENDS_A_SENTENCE.search(word.string[max(word.start() - 8, 0) : word.start()]) is not None
