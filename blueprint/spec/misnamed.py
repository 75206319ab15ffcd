"""Files that are meant to be part of an app, but would be passed over because of their names."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from blueprint.common.problems import Problem
from blueprint.common.text import decode_file

_APP_FILE = re.compile(r"app(\.ya?ml)*\.(ya?ml|txt|json|rtf|docx?)", re.IGNORECASE)
_SAVED_AS_A_DOCUMENT = re.compile(r"(.*)\.ya?ml\.(txt|rtf|docx?)", re.IGNORECASE)
_MAYBE_A_SET = re.compile(r"([^.]*)|(.*)\.(txt|json|yam|ymal|yalm)", re.IGNORECASE)
_CASES = re.compile(r'^cases:|"cases"\s*:', re.MULTILINE)
_RESULTS = re.compile(r'"(trials|change)"\s*:')


def advice_on_app_file(names: Iterable[str]) -> str | None:
    """Which of these files to rename, when there is no app.yaml."""
    near = sorted(name for name in names if _APP_FILE.fullmatch(name.rpartition("/")[2]))
    return f"Rename {near[0]} to app.yaml." if near else None


def is_near_miss(folder: str, section: str) -> bool:
    return folder != section and folder.lower() in (section, section.removesuffix("s"))


def misnamed_sets(names: Iterable[str], read: Callable[[str], bytes], sections: tuple[str, ...]) -> Iterator[Problem]:
    """`names` are the visible files that were not taken. A set that never runs can never fail."""
    for name in names:
        folder, _, rest = name.partition("/")
        for section in sections:
            if is_near_miss(folder, section) and rest.lower().endswith((".yaml", ".yml")) and _holds_cases(name, read):
                yield Problem(name, None, f"Eval sets are read only from {section}/. Move this there.")
        if folder not in sections:
            continue
        document, other = _SAVED_AS_A_DOCUMENT.fullmatch(name), _MAYBE_A_SET.fullmatch(name)
        if document or (other and _holds_cases(name, read)):
            stem = document[1] if document else re.sub(r"\.\w+$", "", name)
            yield Problem(name, None, f"A set is read only from a .yaml file. Save it as plain text named {stem}.yaml.")


def _holds_cases(name: str, read: Callable[[str], bytes]) -> bool:
    with suppress(OSError, ValueError):
        text = decode_file(read(name))
        return bool(_CASES.search(text)) and not _RESULTS.search(text)
    return False
