"""Changes a YAML file's text only where its data changed, so that comments, order and style stay.

It works from what the data means, and cannot see what every odd layout will do to an edit. The caller reads the result
back, and writes the file afresh if it does not hold what was wanted.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any, Literal

from ruamel.yaml import YAML, events

from blueprint.spec.problems import KeyPath
from blueprint.spec.text import unix_newlines
from blueprint.spec.yaml_writer import write_yaml

Renames = Mapping[KeyPath, str]
"""The new name of the key at each path."""
_Edit = tuple[int, int, str]
_BLOCK_HEADER = re.compile(r" *: +[|>][-+\d]*(.*)")


@dataclass
class _Node:
    """A value, from the key or dash that introduces it."""

    start: int
    end: int
    style: Literal["scalar", "flow", "mapping", "sequence"]
    key: str | None = None
    key_end: int = 0
    children: list["_Node"] = field(default_factory=list)
    anchor: str | None = None
    anchors: frozenset[str] = frozenset()
    """Its own, and all that are set within it."""
    aliases: frozenset[str] = frozenset()
    """The anchors that it, or anything within it, refers to."""


def patch_yaml(text: str, before: dict[str, Any], after: dict[str, Any], renames: Renames) -> str:
    """`before` is what the text means. It may leave out keys that the text gives their default."""
    mark = "\ufeff" * text.startswith("\ufeff")
    source = unix_newlines(text.removeprefix(mark)).removesuffix("\n") + "\n"
    edits = _Patcher(source, renames).edits(before, after)
    if edits is None:
        return rewrite_yaml(text, after)
    pieces, position = [mark], 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [source[position:start], replacement]
        position = max(position, end)
    patched = "".join(pieces) + source[position:]
    return patched.replace("\n", "\r\n") if "\r\n" in text else patched


def rewrite_yaml(text: str, data: dict[str, Any]) -> str:
    """Of the comments, only those at the top are kept."""
    header = re.match(r"(#.*\n)*", unix_newlines(text).removeprefix("\ufeff"))
    written = (header.group() if header else "") + write_yaml(data)
    return written.replace("\n", "\r\n") if "\r\n" in text else written


def is_same(one: Any, other: Any) -> bool:
    """Unlike `==`, it tells `true` from 1, and one order of keys from another."""
    return json.dumps(one) == json.dumps(other)


class _Patcher:
    def __init__(self, text: str, renames: Renames) -> None:
        self._text = text
        self._renames = renames
        self._stale: set[str] = set()
        """Anchors whose value an edit changes or deletes. What refers to one has to be spelled out."""

    def edits(self, before: Any, after: Any) -> list[_Edit] | None:
        stream = YAML(typ="safe", pure=True).parse(self._text)
        first = next(event for event in stream if isinstance(event, events.NodeEvent))
        root = self._read(first, stream, 0)
        while True:
            known = len(self._stale)
            edits = self._within(root, before, after, ())
            if len(self._stale) == known:
                return edits

    def _read(self, event: Any, stream: Iterator[Any], start: int) -> _Node:
        node = self._read_layout(event, stream, start)
        own = frozenset(filter(None, [event.anchor]))
        if isinstance(event, events.AliasEvent):
            node.aliases = own
        else:
            node.anchor, node.anchors = event.anchor, own.union(*(child.anchors for child in node.children))
            node.aliases = node.aliases.union(*(child.aliases for child in node.children))
        return node

    def _read_layout(self, event: Any, stream: Iterator[Any], start: int) -> _Node:
        if not isinstance(event, events.CollectionStartEvent):
            if isinstance(event, events.ScalarEvent) and not (event.value or event.style):
                return _Node(start, start + 1, "scalar")
            return _Node(start, start + len(self._text[start : event.end_mark.index].rstrip()), "scalar")
        is_mapping, children = isinstance(event, events.MappingStartEvent), []
        while not isinstance(item := next(stream), events.CollectionEndEvent):
            if is_mapping:
                child = self._read(next(stream), stream, item.start_mark.index)
                child.key, child.key_end = item.value, item.end_mark.index
            else:
                child = self._read(item, stream, self._text.rfind("-", 0, item.start_mark.index))
            children.append(child)
        if event.flow_style:
            return _Node(start, item.end_mark.index, "flow", children=children)
        return _Node(start, children[-1].end, "mapping" if is_mapping else "sequence", children=children)

    def _change(self, node: _Node, before: Any, after: Any, path: KeyPath, key: str | None) -> list[_Edit]:
        is_changed = not is_same(before, after)
        inner = self._within(node, before, after, path) if is_changed or node.aliases & self._stale else []
        if inner is None:
            return [self._replace(node, key, after)]
        if is_changed and node.anchor:
            self._stale.add(node.anchor)
        if key is not None and key != node.key:
            inner.append((node.start, node.key_end, write_yaml({key: 0}).removesuffix(": 0\n")))
        return inner

    def _within(self, node: _Node, before: Any, after: Any, path: KeyPath) -> list[_Edit] | None:
        """None if the value has to be written afresh."""
        if after and node.style == "mapping" and isinstance(after, dict) and isinstance(before or {}, dict):
            return self._within_mapping(node, before or {}, after, path)
        if after and node.style == "sequence" and isinstance(after, list) and isinstance(before, list):
            return self._within_sequence(node, before, after, path)
        return None

    def _within_mapping(
        self, node: _Node, before: dict[str, Any], after: dict[str, Any], path: KeyPath
    ) -> list[_Edit] | None:
        before = {self._renames.get((*path, key), key): value for key, value in before.items()}
        written = {self._renames.get((*path, str(each.key)), str(each.key)): each for each in node.children}
        if [key for key in before if key in after] != [key for key in after if key in before]:
            return None
        first = node.children[0]
        gone = [child for key, child in written.items() if key in before and key not in after]
        merge = written.get("<<")
        is_unmerged = merge and (merge.aliases & self._stale or before.keys() - after.keys())
        gone += [merge] if merge and is_unmerged else []
        shares_a_dash = not self._starts_its_line(first)
        if shares_a_dash and first in gone:
            return None
        edits, previous = [self._delete(child, node) for child in gone], first if shares_a_dash else None
        for key, value in after.items():
            if key in written:
                previous = written[key]
                edits += self._change(previous, before.get(key), value, (*path, key), key)
            elif is_unmerged or key not in before or not is_same(before[key], value):
                edits.append(self._insert(node, previous, {key: value}))
        return edits

    def _within_sequence(self, node: _Node, before: list[Any], after: list[Any], path: KeyPath) -> list[_Edit]:
        old_items = list(map(json.dumps, before))
        matcher = SequenceMatcher(None, old_items, list(map(json.dumps, after)), autojunk=False)
        movable = {
            item: child
            for item, child in zip(old_items, node.children, strict=False)
            if not (child.anchors or child.aliases) and self._starts_its_line(child)
        }
        edits = []
        for _, start, end, new_start, new_end in matcher.get_opcodes():
            paired = min(end - start, new_end - new_start)
            for old, new in zip(range(start, end), range(new_start, new_end), strict=False):
                edits += self._change(node.children[old], before[old], after[new], (*path, old), None)
            edits += [self._delete(child, node) for child in node.children[start + paired : end]]
            previous = node.children[end - 1] if end else None
            for item in after[new_start + paired : new_end]:
                edits.append(self._insert(node, previous, [item], movable.get(json.dumps(item))))
        return edits

    def _replace(self, node: _Node, key: str | None, value: Any) -> _Edit:
        self._stale |= node.anchors
        stays_inline = node.style == "flow" and isinstance(value, dict | list) and "\\n" not in json.dumps(value)
        shown = 0 if stays_inline else value
        text = _block([shown] if key is None else {key: shown}, self._column(node))
        if stays_inline:
            text = text.removesuffix("0\n") + write_yaml(value, one_line=True)
        end = self._line_end(node.end)
        rest = self._text[node.end : end - 1]
        if header := _BLOCK_HEADER.match(self._text, node.key_end, end) if node.key_end else None:
            rest = header[1]
        comment = found.group() if (found := re.search(r"\s+#.*", rest)) else ""
        return node.start, end, text.lstrip(" ").replace("\n", f"{comment}\n", 1)

    def _insert(self, parent: _Node, previous: _Node | None, data: Any, moved: _Node | None = None) -> _Edit:
        text, last = _block(data, self._column(parent.children[0])), parent.children[-1]
        if moved:
            text = self._text[self._line_start(moved.start) : self._line_end(moved.end)]
        gap = "\n" * (len(parent.children) > 1 and self._follows_a_blank_line(last))
        if previous is None:
            at = self._line_start(parent.children[0].start)
            return at, at, text + gap
        at = self._line_end(previous.end)
        return at, at, gap * (previous is last or self._text.startswith("\n", at)) + text

    def _delete(self, node: _Node, parent: _Node) -> _Edit:
        self._stale |= node.anchors
        start, end = self._line_start(node.start), self._line_end(node.end)
        if self._follows_a_blank_line(node) and self._text[end : end + 1] in ("", "\n"):
            return start - 1, end, ""
        is_first_of_several = node is parent.children[0] and len(parent.children) > 1
        return start, end + (is_first_of_several and self._text.startswith("\n", end)), ""

    def _starts_its_line(self, node: _Node) -> bool:
        return not self._text[self._line_start(node.start) : node.start].strip()

    def _follows_a_blank_line(self, node: _Node) -> bool:
        return self._text.endswith("\n\n", 0, self._line_start(node.start))

    def _column(self, node: _Node) -> int:
        return node.start - self._line_start(node.start)

    def _line_start(self, index: int) -> int:
        return self._text.rfind("\n", 0, index) + 1

    def _line_end(self, index: int) -> int:
        return self._text.index("\n", index) + 1


def _block(data: dict[str, Any] | list[Any], column: int) -> str:
    lines = write_yaml(data).split("\n")
    margin = len(lines[0]) - len(lines[0].lstrip(" "))
    return "\n".join(line and " " * column + line[margin:] for line in lines)
