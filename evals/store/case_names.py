"""What a case is called now. It has no id, so it is followed from each save of its set to the next."""

import json
from typing import Any

from evals.spec.models import default_title
from evals.store.models import SetRevision, StoredSet

_Case = dict[str, Any]


def present_title(stored: StoredSet, title: str, revision_id: int) -> str | None:
    """Today's title of the case that had `title` in that revision. None if it has been deleted."""
    if revision_id == stored.revision_id:
        return title
    saves = SetRevision.objects.filter(app=stored.app, slug=stored.slug, pk__range=(revision_id, stored.revision_id))
    before: dict[str, _Case] = {}
    for spec_json in saves.order_by("pk").values_list("spec_json", flat=True).iterator(chunk_size=1):
        after = {_title(case): case for case in json.loads(spec_json)["cases"]}
        if title not in after:
            renamed = _renamed(title, before, after) if title in before else None
            if renamed is None:
                return None
            title = renamed
        before = after
    return title


def _renamed(title: str, before: dict[str, _Case], after: dict[str, _Case]) -> str | None:
    """Its new title: that of a new case that says the same, or else of the only new case, if it is in its place."""
    new_titles = [each for each in after if each not in before]
    for new_title in new_titles:
        if _said(after[new_title]) == _said(before[title]):
            return new_title
    if len(new_titles) == 1 and list(after) == [new_titles[0] if each == title else each for each in before]:
        return new_titles[0]
    return None


def _title(case: _Case) -> str:
    return case.get("name") or default_title(_said(case)[0])


def _said(case: _Case) -> list[str]:
    return [turn["say"] for turn in case.get("turns", ())] or [case.get("goal") or case["say"]]
