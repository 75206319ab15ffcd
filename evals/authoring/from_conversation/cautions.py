"""What the builder should look at before saving a case, which no check or replacement can settle."""

import re
from collections.abc import Iterable, Iterator

from blueprint.runtime.values import dump_json
from evals.authoring.from_conversation.recorded import Recorded
from evals.authoring.from_conversation.replacing import Replacement
from evals.authoring.from_conversation.replay import Replay
from evals.authoring.from_conversation.spelling import EMAIL

_WORD = re.compile(r"[^\W\d_]{4,}")
_SHORTEST_ID = 6


def quoted_generated_values(recorded: Recorded, replay: Replay | None) -> Iterator[str]:
    for value in replay.generated.values if replay else ():
        if len(value) >= _SHORTEST_ID and any(value in turn for turn in recorded.turns):
            advice = "Reword it, as “the one I just made”, or the case will fail."
            yield f"A message quotes `{value}`, which the app makes afresh in every run. {advice}"


def traces_of_names(recorded: Recorded, replacements: Iterable[Replacement]) -> Iterator[str]:
    """Warns of words that still hold part of a replaced name, such as the user name `jmbeki`."""
    replaced = [each for each in replacements if each.original != each.stand_in and not EMAIL.fullmatch(each.original)]
    names = [each.original for each in replaced if not each.is_street]
    parts = {part.casefold() for name in names for part in _WORD.findall(name) if len(part) > 4}
    values = [
        [call.args for call in recorded.calls],
        [row.values for row in recorded.rows],
        [write.new for write in recorded.writes],
    ]
    words = dict.fromkeys(_WORD.findall(" ".join([*recorded.turns, dump_json(values)])))
    traces = [
        word
        for word in words
        if any(part in word.casefold() or (word.istitle() and part.startswith(word.casefold())) for part in parts)
    ]
    if traces:
        listed = ", ".join(f"`{word}`" for word in traces[:10])
        yield f"The case still holds {listed}, which may be part of someone's name. If so, add it to the replacements."
