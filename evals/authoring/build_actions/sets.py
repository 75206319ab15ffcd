"""The eval sets of a draft."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

from chat_agent.build.draft import Draft
from evals.spec.folder import SECTION
from evals.spec.models import EvalSet, SetSpec
from evals.spec.set_file import SetFile


@dataclass(frozen=True)
class _SetDocument:
    spec: SetSpec

    def as_text(self, file: str, before: str | None) -> str:
        return SetFile(file, before).changed_to(self.spec)


def sets_at_start(draft: Draft) -> dict[str, EvalSet]:
    sets = (_read(file, text) for file, text in draft.start.files.items() if file.startswith(f"{SECTION}/"))
    return {eval_set.slug: eval_set for eval_set in sets}


def sets_of(draft: Draft) -> dict[str, EvalSet]:
    sets = sets_at_start(draft)
    for file, document in draft.documents.items():
        slug = PurePosixPath(file).stem
        if isinstance(document, _SetDocument):
            sets[slug] = EvalSet(slug, document.spec, file)
        else:
            del sets[slug]
    return sets


def with_set(draft: Draft, file: str, data: dict[str, Any] | None) -> Draft:
    """The draft with `data` as that set's file, or without the file if `data` is None. Raises InvalidData."""
    spec = None if data is None else SetSpec.parse(data)
    was = _read(file, draft.start.files[file]).spec.as_data() if file in draft.start.files else None
    documents = {**draft.documents, file: _SetDocument(spec) if spec else None}
    if (spec and spec.as_data()) == was:
        del documents[file]
    return replace(draft, documents=documents)


@lru_cache(maxsize=256)
def _read(file: str, text: str) -> EvalSet:
    return EvalSet(PurePosixPath(file).stem, SetFile(file, text).spec, file)
