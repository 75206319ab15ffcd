"""What row-level security did to a call, for the builder."""

from typing import Literal

from pydantic import BaseModel

Effect = Literal["stopped", "revoked", "no_policy", "may_hide", "no_uid"]
_SENTENCES: dict[Effect, str] = {
    "stopped": "Row-level security on `{}` stopped this.",
    "revoked": "A migration revokes this caller’s use of `{}`, which stopped this.",
    "no_policy": "`{}` has row-level security and no policy that lets this caller do this, so it found no rows there.",
    "may_hide": "A policy on `{}` may have hidden rows from this caller.",
    "no_uid": "This caller has no row in `{}`, so `auth.uid()` was null.",
}


class PolicyNote(BaseModel, frozen=True):
    table: str
    """For `revoked`, it can also be a function, a sequence or a schema."""
    effect: Effect

    def __str__(self) -> str:
        return _SENTENCES[self.effect].format(self.table)


NO_UID = PolicyNote(table="auth.users", effect="no_uid")
