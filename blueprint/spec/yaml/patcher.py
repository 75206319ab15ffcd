"""Changes a YAML file's text only where its data changed, so that comments, order and style stay.

It works from what the data means, and cannot see what every odd layout will do to an edit. The caller reads the result
back, and writes the file afresh if it does not hold what was wanted.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ruamel.yaml.error import YAMLError

from blueprint.common.problems import KeyPath
from blueprint.common.text import unix_newlines
from blueprint.spec.yaml.layout import Layout, Node
from blueprint.spec.yaml.list_pairing import longest_in_order, pair_items, spelling
from blueprint.spec.yaml.writer import write_yaml

Renames = Mapping[KeyPath, str]
"""The new name of the key at each path."""
_Edit = tuple[int, int, str]
_UNKNOWN = object()


@dataclass(slots=True)
class _Entry:
    """One of the keys, or items, that a collection is to hold."""

    node: Node | None
    """None if it is new."""
    step: str | int
    before: Any = None
    after: Any = None

    @property
    def key(self) -> str | None:
        return self.step if isinstance(self.step, str) else None


def patch_yaml(
    text: str, before: dict[str, Any], after: dict[str, Any], renames: Renames, *, reorder_keys: bool = True
) -> str:
    """`before` is what the text means. It may leave out keys that the text gives their default."""
    patched = _Patcher(Layout(_source(text)), renames, reorder_keys).patched(before, after)
    if patched is None:
        return rewrite_yaml(text, after)
    return _with_line_endings_of(text, "\ufeff" * text.startswith("\ufeff") + patched)


def rewrite_yaml(text: str, data: dict[str, Any]) -> str:
    """The comments are gathered at the top."""
    source = _source(text)
    try:
        layout = Layout(source)
        comments = [found.group() for found in layout.comments(layout.root, 0, len(source))]
    except YAMLError:
        comments = re.findall("(?m)^#.*", source)
    return _with_line_endings_of(text, "".join(f"{comment}\n" for comment in comments) + write_yaml(data))


def is_same(one: Any, other: Any) -> bool:
    """Unlike `==`, it tells `true` from 1, and one order of keys from another."""
    return json.dumps(one) == json.dumps(other)


def _source(text: str) -> str:
    return unix_newlines(text.removeprefix("\ufeff")).removesuffix("\n") + "\n"


def _with_line_endings_of(original: str, text: str) -> str:
    return text.replace("\n", "\r\n") if "\r\n" in original else text


class _Patcher:
    def __init__(self, layout: Layout, renames: Renames, reorder_keys: bool) -> None:
        self._layout = layout
        self._text = layout.text
        self._renames = renames
        self._reorder_keys = reorder_keys
        self._stale: set[str] = set()
        """Anchors whose value an edit changes or deletes. What refers to one has to be spelled out."""

    def patched(self, before: Any, after: Any) -> str | None:
        while True:
            known = len(self._stale)
            edits = self._within(self._layout.root, before, after, ())
            if len(self._stale) == known:
                return None if edits is None else self._applied(edits, 0, len(self._text))

    def _applied(self, edits: list[_Edit], position: int, end: int) -> str:
        pieces = []
        for edit_start, edit_end, replacement in sorted(edits, key=lambda edit: edit[:2]):
            pieces += [self._text[position:edit_start], replacement]
            position = max(position, edit_end)
        return "".join(pieces) + self._text[position:end]

    def _is_same(self, one: Any, other: Any) -> bool:
        if one is other:
            return True
        if isinstance(one, dict) and isinstance(other, dict):
            has_same_keys = list(one) == list(other) if self._reorder_keys else one.keys() == other.keys()
            return has_same_keys and all(self._is_same(item, other[key]) for key, item in one.items())
        if isinstance(one, list) and isinstance(other, list):
            return len(one) == len(other) and all(map(self._is_same, one, other))
        return spelling(one) == spelling(other)

    def _change(self, node: Node, entry: _Entry, path: KeyPath) -> list[_Edit]:
        if entry.after is _UNKNOWN:
            return []
        is_changed = not self._is_same(entry.before, entry.after)
        edits: list[_Edit] | None = []
        if is_changed or node.aliases & self._stale:
            edits = self._within(node, entry.before, entry.after, (*path, entry.step))
        if edits is None:
            return [self._replace(node, entry)]
        if is_changed and node.anchor:
            self._stale.add(node.anchor)
        if entry.key != node.key:
            edits.append((node.start, node.key_end, _inline({entry.key: 0}).removesuffix(": 0")))
        return edits

    def _within(self, node: Node, before: Any, after: Any, path: KeyPath) -> list[_Edit] | None:
        """None if the value has to be written afresh."""
        if not (node.children and after) or before is _UNKNOWN or self._outgrows_its_line(node, before, after):
            return None
        if node.is_mapping and isinstance(after, dict) and isinstance(before or {}, dict):
            entries = self._keys(node, before or {}, after, path)
        elif not node.is_mapping and isinstance(after, list) and isinstance(before, list):
            pairs = pair_items(before, after, self._is_same)
            entries = [
                _Entry(node.children[pairs[n]], pairs[n], before[pairs[n]], item)
                if n in pairs
                else _Entry(None, n, None, item)
                for n, item in enumerate(after)
            ]
        elif not node.is_mapping and _have_one_key(before, after):
            # The list is short for a group whose only key holds it.
            (key,) = after
            return self._within(node, before[key], after[key], (*path, key))
        else:
            return None
        self._note_lost_anchors(node, entries)
        if tuple(entry.node for entry in entries) == node.children:
            return [edit for entry in entries if entry.node for edit in self._change(entry.node, entry, path)]
        return self._rearrange_flow(node, entries, path) if node.is_flow else self._rearrange_block(node, entries, path)

    def _outgrows_its_line(self, node: Node, before: Any, after: Any) -> bool:
        """Code of several lines reads better as a block than in brackets."""
        if not node.is_flow or node.is_in_flow or not (isinstance(before, dict) and isinstance(after, dict)):
            return False
        gains_lines = any("\n" in str(after.get(key)) and "\n" not in str(before.get(key)) for key in ("sql", "python"))
        return gains_lines and node is not self._layout.root

    def _keys(self, node: Node, before: dict[str, Any], after: dict[str, Any], path: KeyPath) -> list[_Entry]:
        before = {self._renames.get((*path, key), key): value for key, value in before.items()}
        written = {self._renames.get((*path, str(each.key)), str(each.key)): each for each in node.children}
        merge = written.get("<<")
        is_unmerged = merge and (merge.aliases & self._stale or before.keys() - after.keys())
        if is_unmerged:
            del written["<<"]
        gone = [key for key in written if key in before and key not in after]
        new = [
            key
            for key in after
            if key not in written and (is_unmerged or key not in before or not self._is_same(before[key], after[key]))
        ]
        keys = [key for key in written if key not in gone]
        if self._reorder_keys and [key for key in before if key in after] != [key for key in after if key in before]:
            in_new_order = (key for key in after if key in written)
            keys = [next(in_new_order) if key in after else key for key in keys]
        elif not self._reorder_keys and len(gone) == len(new) == 1 and path:
            # One key takes another's place, as `turns` does `say`'s, and so its comments.
            keys = [new[0] if key in gone else key for key in written]
            written[new[0]], before[new[0]] = written[gone[0]], _UNKNOWN
            new = []
        place = 0 if node.is_flow or self._layout.starts_its_line(node.children[0]) else min(1, len(keys))
        for key in after if new else ():
            if key in new:
                keys.insert(place, key)
            if key in keys:
                place = keys.index(key) + 1
        return [_Entry(written.get(key), key, before.get(key), after.get(key, _UNKNOWN)) for key in keys]

    def _note_lost_anchors(self, node: Node, entries: list[_Entry]) -> None:
        """An anchor is lost when it is deleted, or comes to lie below an alias of it."""
        ahead = {anchor for child in node.children for anchor in child.anchors}
        for entry in entries:
            if entry.node:
                ahead -= entry.node.anchors
                self._stale |= entry.node.aliases & ahead
        self._stale |= ahead

    def _rearrange_block(self, parent: Node, entries: list[_Entry], path: KeyPath) -> list[_Edit] | None:
        layout, children = self._layout, parent.children
        positions = {child: position for position, child in enumerate(children)}
        kept = [positions[entry.node] for entry in entries if entry.node]
        staying = longest_in_order(kept)
        shares_a_dash = not layout.starts_its_line(children[0])
        if shares_a_dash and (len(staying) < len(kept) or entries[0].node is None):
            return None

        def top(position: int) -> int:
            return layout.top(children[position], children[position - 1] if position else None)

        is_spaced = len(children) > 1 and self._text.endswith("\n\n", 0, top(len(children) - 1))
        gap = "\n" * is_spaced
        column = layout.column(children[0])
        edits: list[_Edit] = []
        previous = None
        for entry in entries:
            node = entry.node
            if node and positions[node] in staying:
                edits += self._change(node, entry, path)
                previous = node
                continue
            if node:
                start, end = top(positions[node]), layout.bottom(node)
                text = self._applied(self._change(node, entry, path), start, end)
            else:
                text = _block(entry, column)
            if previous:
                at = layout.bottom(previous)
                is_apart = previous is children[-1] or self._text.startswith("\n", at)
                edits.append((at, at, gap * is_apart + text))
            else:
                at = layout.line_start(children[0].start) if parent is layout.root else top(0)
                edits.append((at, at, text + (gap if staying else "")))
        moved = set(kept) - staying
        first_staying = min(staying, default=len(children))
        for position, child in enumerate(children):
            if position in staying:
                continue
            start, end = top(position) if position in moved else layout.line_start(child.start), layout.bottom(child)
            if shares_a_dash and position == 0:
                edits.append(self._delete_after_dash(child, children[1] if 1 in staying else None))
            elif position < first_staying:
                edits.append((start, end + (child is not children[-1] and self._text.startswith("\n", end)), ""))
            else:
                is_apart = self._text.endswith("\n\n", 0, start) and self._text[end : end + 1] in ("", "\n")
                edits.append((start - is_apart, end, ""))
        return edits

    def _delete_after_dash(self, node: Node, following: Node | None) -> _Edit:
        end = self._layout.bottom(node)
        if following and not self._text[end : following.start].strip():
            return node.start, following.start, ""
        return node.start - 1, end, "\n"

    def _rearrange_flow(self, parent: Node, entries: list[_Entry], path: KeyPath) -> list[_Edit] | None:
        """Each entry keeps its own text, the comment after it and the comment lines above it."""
        children = parent.children
        if parent.end == children[-1].end:
            return None  # A lone `key: value` in a list, with no braces of its own.
        gaps = [
            self._text[child.end : following]
            for child, following in zip(children, [*(each.start for each in children[1:]), parent.end - 1], strict=True)
        ]
        beside = {
            child: "".join(re.findall(r" *#.*", gap.partition("\n")[0]))
            for child, gap in zip(children, gaps, strict=True)
        }
        beneath = [re.findall("#.*", gap.partition("\n")[2]) for gap in gaps]
        above = dict(zip(children[1:], beneath, strict=False))
        is_one_line = "\n" not in self._text[parent.value_start : parent.end]
        separator = " " if is_one_line else "\n" + " " * self._layout.column(children[0])
        lines: list[str] = []
        for entry in entries:
            comma = "" if entry is entries[-1] else ","
            if entry.node:
                text = self._applied(self._change(entry.node, entry, path), entry.node.start, entry.node.end)
                lines += [*above.pop(entry.node, ()), text + comma + beside[entry.node]]
            else:
                lines.append(_inline(_holding(entry)) + comma)
        lines += [comment for comments in [*above.values(), beneath[-1]] for comment in comments]
        if "\n" in gaps[-1]:
            closing = "\n" + gaps[-1].rpartition("\n")[2]
        else:
            closing = separator if "#" in lines[-1] and not is_one_line else gaps[-1].replace(",", "")
        return [(children[0].start, parent.end - 1, separator.join(lines) + closing)]

    def _replace(self, node: Node, entry: _Entry) -> _Edit:
        """The comment on its first line stays there. Any others within it go above it."""
        self._stale |= node.anchors
        layout, value = self._layout, entry.after
        margin = "\n" + " " * layout.column(node)
        if node.is_in_flow:
            comments = layout.comments(node, node.start, node.end)
            return node.start, node.end, "".join(each.group() + margin for each in comments) + _inline(_holding(entry))
        is_list_of_groups = isinstance(value, list) and any(isinstance(item, dict) for item in value)
        if node.is_flow and isinstance(value, dict | list) and not is_list_of_groups and "\\n" not in json.dumps(value):
            text = _block(_Entry(None, entry.step, after=0), 0).removesuffix("0\n") + write_yaml(value, one_line=True)
        else:
            text = _block(entry, layout.column(node)).lstrip(" ")
        # A comment indented beneath a block of text would become part of it.
        end = layout.bottom(node) if text.count("\n") > 1 else layout.line_end(node.end)
        above = ""
        for comment in layout.comments(node, node.start, end):
            if comment.start() < layout.line_end(node.start):
                lead = self._text[node.start : comment.start()]
                text = text.replace("\n", f"{lead[len(lead.rstrip()) :] or ' '}{comment.group()}\n", 1)
            else:
                above += comment.group() + margin
        return node.start, end, above + text


def _have_one_key(before: Any, after: Any) -> bool:
    return isinstance(before, dict) and isinstance(after, dict) and len(after) == 1 and before.keys() == after.keys()


def _holding(entry: _Entry) -> dict[Any, Any] | list[Any]:
    return [entry.after] if entry.key is None else {entry.key: entry.after}


def _inline(data: dict[Any, Any] | list[Any]) -> str:
    """Without the outer brackets."""
    return write_yaml(data, one_line=True)[1:-2]


def _block(entry: _Entry, column: int) -> str:
    return "\n".join(line and " " * column + line for line in write_yaml(_holding(entry)).split("\n"))
