"""Finds that a large YAML file is past a limit from its parser's events alone, long before a tree of it is built."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import yaml

from blueprint.spec import limits
from blueprint.spec.yaml.events import UnreadableYaml
from blueprint.spec.yaml.tree import TOO_MANY_VALUES

_FEWEST_CHARACTERS = 100_000
"""A smaller file is refused quickly enough by reading it."""
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_COUNTED_PAST_THE_LIMIT = 1.1


@dataclass(slots=True)
class _OpenCollection:
    """A list or a mapping that has begun and not yet ended."""

    keys: tuple[str, ...]
    start: object
    is_mapping: bool
    most: int = 0
    children: int = 0
    last_key: str = ""


def check_counts(text: str) -> None:
    """Raises UnreadableYaml. Any other mistake, and whatever only aliases multiply, is left for the reader to find."""
    if len(text) >= _FEWEST_CHARACTERS:
        # JSON writers escape an emoji as two surrogates, at which libyaml would stop.
        loader = yaml.CBaseLoader(_SURROGATE_ESCAPE.sub(r"\\u01", text))
        with suppress(yaml.YAMLError):
            _count(iter(loader.get_event, None))


def _count(events: Iterator[yaml.Event]) -> None:
    inside = _OpenCollection((), None, is_mapping=False)
    outside: list[_OpenCollection] = []
    values = 0
    for event in events:
        if isinstance(event, yaml.NodeEvent):
            inside.children += 1
            if inside.is_mapping and inside.children % 2 and isinstance(event, yaml.ScalarEvent):
                inside.last_key = event.value
                continue
            values += 1
            if values > limits.YAML_VALUES:
                raise UnreadableYaml(event.start_mark, TOO_MANY_VALUES)
            if inside.most and inside.children > inside.most * _COUNTED_PAST_THE_LIMIT:
                raise _too_long(inside, f"more than {inside.children - 1:,}")
            if isinstance(event, yaml.CollectionStartEvent):
                if len(outside) > limits.YAML_DEPTH:
                    return
                outside.append(inside)
                inside = _opened(event, inside)
        elif isinstance(event, yaml.CollectionEndEvent):
            if inside.most and inside.children > inside.most:
                raise _too_long(inside, f"{inside.children:,}")
            inside = outside.pop()


def _opened(event: yaml.Event, parent: _OpenCollection) -> _OpenCollection:
    keys = (*parent.keys, parent.last_key) if parent.is_mapping else parent.keys
    is_mapping = isinstance(event, yaml.MappingStartEvent)
    most = limits.LIST_ITEMS.get((keys[0], keys[-1], len(keys)), 0) if keys and not is_mapping else 0
    return _OpenCollection(keys, event.start_mark, is_mapping, most)


def _too_long(items: _OpenCollection, count: str) -> UnreadableYaml:
    message = f"`{items.keys[-1]}` may have at most {items.most:,} items, and has {count}. Split it."
    return UnreadableYaml(items.start, message)
