"""Each run makes its random ids afresh, so a replay has to use its own where the agent used the recorded ones."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from blueprint.runtime.values import dump_json

_WORD = re.compile(r"[\w-]{4,}")
_LONG_ID = re.compile(r"(?=.*\d)(?=.*\D).{8,}")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass
class Aliases:
    """For each value that the recorded run generated, the one that has taken its place in the replay."""

    whole: dict[str, Any] = field(default_factory=dict)
    """Values that the caller knows to be generated, by their text. Each is replaced only where it stands alone."""
    random: set[str] = field(default_factory=set)
    """The recorded words that came out differently with no sabotage. All replays of a set share it."""
    _words: dict[str, str] = field(default_factory=dict)
    """What `learn` found. Each is replaced inside a longer text too."""

    def copy(self) -> "Aliases":
        return Aliases(dict(self.whole), self.random, dict(self._words))

    def learn(self, then: Any, now: Any, *, is_sabotaged: bool) -> None:
        """Find ids by comparing a call's recorded result with its new one.

        After a sabotage only long ids are taken, since a short word that differs may be an amount or a status.
        """
        # A word that both have has only moved, as rows do that are in no order.
        in_both = set(_WORD.findall(dump_json(then))) & set(_WORD.findall(dump_json(now)))
        for old, new in _words_side_by_side(then, now):
            if in_both.isdisjoint((old, new)) and _could_be_an_id(old) and _could_be_an_id(new):
                if not is_sabotaged:
                    self.random.add(old)
                if old in self.random or _LONG_ID.fullmatch(old):
                    self._words[old] = new

    def applied(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.applied(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.applied(item) for item in value]
        if str(value) in self.whole:
            return self.whole[str(value)]
        if isinstance(value, str):
            return _WORD.sub(lambda word: self._words.get(word.group(), word.group()), value)
        if type(value) is int and self._words.get(str(value), "").isdecimal():
            return int(self._words[str(value)])
        return value


def _words_side_by_side(then: Any, now: Any) -> Iterator[tuple[str, str]]:
    if isinstance(then, dict) and isinstance(now, dict):
        yield from _words_side_by_side(list(then.values()), [now.get(key) for key in then])
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for pair in zip(then, now, strict=True):
            yield from _words_side_by_side(*pair)
    elif isinstance(then, str | int) and isinstance(now, str | int):
        old, new = _WORD.findall(str(then)), _WORD.findall(str(now))
        if len(old) == len(new):
            yield from zip(old, new, strict=True)


def _could_be_an_id(word: str) -> bool:
    return (word.isupper() or any(map(str.isdigit, word))) and not _DATE.match(word)
