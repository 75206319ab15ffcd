"""Where each value, and each comment, is in a YAML file's text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import yaml

_NONE: frozenset[str] = frozenset()
_COMMENT = re.compile(r"#.*")


@dataclass(slots=True, eq=False)
class Node:
    """A value, from the key or dash that introduces it."""

    start: int
    value_start: int
    end: int
    is_mapping: bool = False
    is_flow: bool = False
    """Whether it is a collection in brackets."""
    is_in_flow: bool = False
    is_block_text: bool = False
    key: str | None = None
    key_end: int = 0
    children: tuple["Node", ...] = ()
    anchor: str | None = None
    anchors: frozenset[str] = _NONE
    """Its own, and all that are set within it."""
    aliases: frozenset[str] = _NONE
    """The anchors that it, or anything within it, refers to."""


class Layout:
    """The text ends with a newline. Raises ruamel's YAMLError."""

    def __init__(self, text: str) -> None:
        self.text = text
        # The reader lets a file be wrapped in a code fence.
        unfenced = re.sub("(?m)^```", "###", text)
        try:
            self.root = self._read_root(yaml.CBaseLoader(unfenced).get_event)
        except yaml.YAMLError:
            from ruamel.yaml import YAML

            # Many times slower, but it reads the little of YAML 1.2 that libyaml cannot.
            self.root = self._read_root(YAML(typ="safe", pure=True).parse(unfenced).__next__)

    def line_start(self, index: int) -> int:
        return self.text.rfind("\n", 0, index) + 1

    def line_end(self, index: int) -> int:
        return self.text.index("\n", index) + 1

    def column(self, node: Node) -> int:
        return node.start - self.line_start(node.start)

    def starts_its_line(self, node: Node) -> bool:
        return not self.text[self.line_start(node.start) : node.start].strip()

    def top(self, node: Node, previous: Node | None) -> int:
        """Where the comment lines directly above it begin."""
        top, ceiling = self.line_start(node.start), self.bottom(previous) if previous else 0
        while top > ceiling and self.text[self.line_start(top - 1) : top].lstrip().startswith("#"):
            top = self.line_start(top - 1)
        return top

    def bottom(self, node: Node) -> int:
        """The end of its last line, and of any comment lines indented beneath it."""
        end = self.line_end(node.end)
        beneath = re.compile(rf"(\n* {{{self.column(node) + 1},}}#.*\n)*").match(self.text, end)
        return beneath.end() if beneath else end

    def comments(self, node: Node, start: int, end: int) -> list[re.Match[str]]:
        """Those from `start` to `end`, a stretch that holds no value but this one."""
        found: list[re.Match[str]] = []
        for text_start, text_end in [*self._scalars(node), (end, end)]:
            found += _COMMENT.finditer(self.text, start, text_start)
            start = text_end
        return found

    def _scalars(self, node: Node) -> Iterator[tuple[int, int]]:
        if node.key is not None:
            yield node.start, node.key_end
        for child in node.children:
            yield from self._scalars(child)
        if node.is_block_text:
            yield self.line_end(node.value_start), max(node.end, self.line_end(node.value_start))
        elif not node.children and not node.is_flow and node.value_start < node.end:
            yield node.value_start, node.end

    def _read_root(self, next_event: Callable[[], Any]) -> Node:
        event = next_event()
        while not hasattr(event, "anchor"):
            event = next_event()
        return self._read(event, next_event, event.start_mark.index, is_in_flow=False)

    def _read(self, event: Any, next_event: Callable[[], Any], start: int, is_in_flow: bool) -> Node:
        """Events are told apart by name, since they come from either of two libraries."""
        kind = type(event).__name__
        node = Node(start, event.start_mark.index, event.end_mark.index, is_in_flow=is_in_flow)
        if kind == "AliasEvent":
            node.aliases = frozenset([event.anchor])
            return node
        if event.anchor:
            node.anchor, node.anchors = event.anchor, frozenset([event.anchor])
        if kind == "ScalarEvent":
            node.is_block_text = event.style in ("|", ">")
            if node.is_block_text or not event.value:
                node.end = start + len(self.text[start : node.end].rstrip())
            return node
        node.is_mapping, node.is_flow = kind == "MappingStartEvent", bool(event.flow_style)
        if node.is_flow:
            node.value_start = node.end - 1
        self._read_children(node, next_event)
        return node

    def _read_children(self, node: Node, next_event: Callable[[], Any]) -> None:
        children: list[Node] = []
        while not type(item := next_event()).__name__.endswith("EndEvent"):
            start = item.start_mark.index
            if node.is_mapping:
                child = self._read(next_event(), next_event, start, node.is_flow)
                child.key, child.key_end = item.value, item.end_mark.index
            else:
                child = self._read(item, next_event, start if node.is_flow else self._dash_before(start), node.is_flow)
            children.append(child)
            if child.anchors or child.aliases:
                node.anchors |= child.anchors
                node.aliases |= child.aliases
        node.children = tuple(children)
        has_closing_bracket = node.is_flow and item.end_mark.index > item.start_mark.index
        node.end = item.end_mark.index if has_closing_bracket else children[-1].end

    def _dash_before(self, index: int) -> int:
        """A comment, with dashes of its own, may lie between an item and its dash."""
        while True:
            line_start = self.line_start(index)
            dash = self.text[line_start:index].partition("#")[0].rfind("-")
            if dash >= 0:
                return line_start + dash
            index = line_start - 1
