"""Where each value, and each comment, is in a YAML file's text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from blueprint.spec.yaml.events import NextEvent, kind_of, read_events

COMMENT = re.compile(r"#.*")


@dataclass(slots=True, eq=False)
class Node:
    """The place of one value, from the key or dash that introduces it. Places are indexes into the text."""

    start: int
    value_start: int
    end: int
    is_mapping: bool = False
    has_brackets: bool = False
    is_in_brackets: bool = False
    is_block_text: bool = False
    key: str | None = None
    key_end: int = 0
    children: tuple["Node", ...] = ()
    anchor: str | None = None
    anchors: frozenset[str] = frozenset()
    """Its own, and all that are set within it."""
    aliases: frozenset[str] = frozenset()
    """The anchors that it, or anything within it, refers to."""


class Layout:
    """The nodes of a text, which must end with a newline. Raises YAMLError."""

    def __init__(self, text: str) -> None:
        self.text = text
        # The reader lets a file be wrapped in a code fence.
        self.root = read_events(re.sub("(?m)^```", "###", text), self._read_root)

    def line_start(self, index: int) -> int:
        return self.text.rfind("\n", 0, index) + 1

    def line_end(self, index: int) -> int:
        return self.text.index("\n", index) + 1

    def column(self, node: Node) -> int:
        return node.start - self.line_start(node.start)

    def bottom(self, node: Node) -> int:
        """Where it stops. Outside brackets, that is after its last line and any comments indented beneath it."""
        if node.is_in_brackets:
            return node.end
        end = self.line_end(node.end)
        beneath = re.compile(rf"(\n* {{{self.column(node) + 1},}}#.*\n)*").match(self.text, end)
        return beneath.end() if beneath else end

    def comments(self, node: Node, start: int, end: int) -> Iterator[re.Match[str]]:
        """The comments from `start` to `end`, a stretch that holds no value but this one."""
        for text_start, text_end in [*self._scalars(node), (end, end)]:
            yield from COMMENT.finditer(self.text, start, text_start)
            start = text_end

    def _scalars(self, node: Node) -> Iterator[tuple[int, int]]:
        if node.key is not None:
            yield node.start, node.key_end
        for child in node.children:
            yield from self._scalars(child)
        if node.is_block_text:
            yield self.line_end(node.value_start), max(node.end, self.line_end(node.value_start))
        elif not node.children and not node.has_brackets and node.value_start < node.end:
            yield node.value_start, node.end

    def _read_root(self, next_event: NextEvent) -> Node:
        event = next_event()
        while not hasattr(event, "anchor"):
            event = next_event()
        return self._read(event, next_event, event.start_mark.index, is_in_brackets=False)

    def _read(self, event: Any, next_event: NextEvent, start: int, is_in_brackets: bool) -> Node:
        kind = kind_of(event)
        node = Node(start, event.start_mark.index, event.end_mark.index, is_in_brackets=is_in_brackets)
        if kind == "AliasEvent":
            node.aliases = frozenset([event.anchor])
            return node
        if event.anchor:
            node.anchor = event.anchor
            node.anchors = frozenset([event.anchor])
        if kind == "ScalarEvent":
            node.is_block_text = event.style in ("|", ">")
            if node.is_block_text or not event.value:
                node.end = start + len(self.text[start : node.end].rstrip())
            return node
        node.is_mapping = kind == "MappingStartEvent"
        node.has_brackets = bool(event.flow_style)
        self._read_children(node, next_event)
        return node

    def _read_children(self, node: Node, next_event: NextEvent) -> None:
        children: list[Node] = []
        while not kind_of(event := next_event()).endswith("EndEvent"):
            start = event.start_mark.index
            if node.is_mapping:
                child = self._read(next_event(), next_event, start, node.has_brackets)
                child.key = event.value
                child.key_end = event.end_mark.index
            else:
                start = start if node.has_brackets else self._dash_before(start)
                child = self._read(event, next_event, start, node.has_brackets)
            children.append(child)
            if child.anchors or child.aliases:
                node.anchors |= child.anchors
                node.aliases |= child.aliases
        node.children = tuple(children)
        has_closing_bracket = node.has_brackets and event.end_mark.index > event.start_mark.index
        node.end = event.end_mark.index if has_closing_bracket else children[-1].end

    def _dash_before(self, index: int) -> int:
        """A comment, with dashes of its own, may lie between an item and its dash."""
        while True:
            line_start = self.line_start(index)
            dash = self.text[line_start:index].partition("#")[0].rfind("-")
            if dash >= 0:
                return line_start + dash
            index = line_start - 1
