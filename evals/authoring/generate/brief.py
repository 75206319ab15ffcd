"""What the model is asked for when it generates a set."""

from pydantic import BaseModel

LONGEST_ABOUT = 2_000

_WHOLE_SET = """\
Draft one new eval set for this app, with 3 to 6 cases. Choose the few flows that would most embarrass the builder if \
they broke: a wrong answer about someone's data, a change that is not saved, a message to the wrong person. Include \
one case in which a role asks for something that it must not get."""
_FOCUSED = "Draft one new eval set for this app, with one or two cases, about this and nothing else:"

GUIDE = """\
Make the set with set_eval_set, and give it a short `name` in plain words. Leave the sets that exist alone, and do not \
repeat their cases. Seed the few rows that the cases need, with fixed ids, and a row for each role's user where a \
profile looks for one. The seed makes no web request. Use the database `per_case`, unless a case builds on the one \
before it. Write each message as a real user would, with every detail that the agent needs to act at once.
Every case checks what was done, with calls, sends, query or only_changes or their opposites. Check only what the \
app's code and the seed make certain, never the wording of a reply.
A case about what a role must not do has "must not" in its name, and a check that fails if it happens: not_calls for \
the tool, and not_sends, {"only_changes": []}, or not_contains for a seeded value that must stay private."""


class Brief(BaseModel, frozen=True):
    about: str = ""
    """Empty for a set about the whole app."""
    slug: str | None = None
    """Default: the model chooses."""

    @property
    def sizes(self) -> range:
        """How many cases are accepted. It is wider than what is asked for, since the builder unticks cases anyway."""
        return range(1, 3) if self.about else range(2, 9)

    @property
    def request(self) -> str:
        lines = [_FOCUSED, self.about] if self.about else [_WHOLE_SET]
        return "\n".join([*lines, *[f"The set's file name is `{self.slug}`."] * bool(self.slug)])
