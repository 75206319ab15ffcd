"""Why a line is not valid YAML, in a builder's words, and the line as it was probably meant.

A mended line is never used as the file's content. It only lets reading go on, to find the file's other problems.
"""

import json
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

import yaml

from blueprint.common.text import plural, shorten

ODD_SPACES = "\u00a0\u1680\u2000-\u200a\u202f\u205f\u3000"
INVISIBLE = "\u200b\u200e\u200f\u2060\ufeff"
_ODD = f"[{ODD_SPACES}{INVISIBLE}]"
_MARGIN = re.compile(rf"(?:[ \-]|{_ODD})*")
_ODD_BY_A_KEY = re.compile(rf"(?:[ \-\w$]|{_ODD})*:{_ODD}*")
_TIGHT_COLON = re.compile(r"( *(?:- +)*[\w$]+)(?: *： *|:(?=[^\s/]))(.*)")
_TIGHT_DASH = re.compile(r"( *)-(\w+:.*)")
_ENTRY = re.compile(r"( *(?:- +)*[\w$-]+:[ \t]+| *(?:- +)+)(\S.*)")
_ITEM = re.compile(r"( *)- +([\w$]+): +\S")
_LONGEST_TRIED = 10_000


@dataclass(frozen=True)
class Slip:
    line: int
    """Counted from 0."""
    message: str
    mended: dict[int, str] = field(default_factory=dict)


def find_slip(lines: list[str], suspects: Iterable[int], *, is_misread: bool) -> Slip | None:
    """`is_misread`: the first suspect is valid YAML, but cannot have been meant as it reads."""
    for number in dict.fromkeys(number for number in suspects if 0 <= number < len(lines)):
        if slip := _spacing(lines, number) or _punctuation(lines[number], number, is_misread):
            return slip
    return None


def misaligned_item(lines: list[str], number: int) -> Slip | None:
    item, above = (_ITEM.match("".join(lines[max(at, 0) : at + 1])) for at in (number, number - 1))
    if not (item and above) or len(item[1]) <= len(above[1]):
        return None
    message = f"`{item[2]}` is indented too far. Line its `- ` up with the one above."
    return Slip(number, message, {number: above[1] + lines[number].lstrip()})


def name_of(character: str) -> str:
    return f"U+{ord(character):04X}, {unicodedata.name(character, 'a control character').lower()}"


def quoted(text: str) -> str:
    return "'" + shorten(text, 80).replace("'", "''") + "'"


def _spacing(lines: list[str], number: int) -> Slip | None:
    line = lines[number]
    if re.match(r" *-?\t", line):
        others = sum(each.startswith("\t") for each in lines[number + 1 :])
        also = f", here and on {plural(others, 'more line')}" if others else ""
        return Slip(number, f"YAML is indented with spaces, and this line has a tab. Use spaces{also}.")
    if odd := re.search(_ODD, _start_of(line)):
        mended = {at: plain for at, each in enumerate(lines) if (plain := _with_plain_spaces(each)) != each}
        also = f", here and on {plural(len(mended) - 1, 'more line')}" if len(mended) > 1 else ""
        cause = f"This line has a character that cannot be seen ({name_of(odd.group())}), as pasted text often does."
        return Slip(number, f"{cause} Type the spaces and the key again{also}.", mended)
    if line.lstrip().startswith("```"):
        return Slip(number, "This is a Markdown code fence. Keep only the YAML that is inside it.")
    if tight := _TIGHT_COLON.fullmatch(line):
        meant = f"{tight[1]}: {tight[2]}"
        cause = "A key ends with a plain colon and a space"
        return Slip(number, f"{cause}. Write `{shorten(meant.strip(), 80)}`.", {number: meant})
    if tight := _TIGHT_DASH.fullmatch(line):
        return Slip(number, "Put a space after the `-`.", {number: f"{tight[1]}- {tight[2]}"})
    if dash := re.fullmatch(r"( *)([–—•])[ \t](.*)", line):
        return Slip(number, f"Start a list's item with `- `, not `{dash[2]}`.", {number: f"{dash[1]}- {dash[3]}"})
    return None


def _start_of(line: str) -> str:
    found = _ODD_BY_A_KEY.match(line) or _MARGIN.match(line)
    return found.group() if found else ""


def _with_plain_spaces(line: str) -> str:
    start = _start_of(line)
    return re.sub(f"[{ODD_SPACES}]", " ", re.sub(f"[{INVISIBLE}]", "", start)) + line[len(start) :]


def _punctuation(line: str, number: int, is_misread: bool) -> Slip | None:
    entry = _ENTRY.fullmatch(line.rstrip())
    if not entry or len(line) > _LONGEST_TRIED or (not is_misread and is_valid(line)):
        return None
    lead, text = entry.groups()
    if text[0] in "[{" and (text.count("[") > text.count("]") or text.count("{") > text.count("}")):
        return None
    if text[0] in "[{" and text[-1] in "]}" and not text.startswith("{{"):
        advice = "Inside `[ ]` and `{ }`, put a comma between items, and text that holds punctuation in quotes."
        return Slip(number, f"This is not valid YAML. {advice}")
    meant = text
    if text[0] == '"' == text[-1] and "\\" in text:
        cause, meant = "In double quotes a backslash starts an escape. Use single quotes", text[1:-1]
    elif text[0] in "\"'" and text.count(text[0]) == 1:
        cause = "This quote is never closed. Close it, or if it is part of the text, write"
    elif text[0] in "\"'" and text[0] == text[-1]:
        cause, meant = "A quote inside this text ends it early. Write", text[1:-1]
    elif text[0] in "\"'*&!@%`{[]}|>,?-":
        cause = f"Text that starts with {'a backtick' if text[0] == '`' else f'`{text[0]}`'} needs quotes"
    elif re.search(r":(\s|$)", text):
        cause = "Put text that holds `: ` or ends with `:` in quotes"
    else:
        return None
    return Slip(number, f"{cause}: {quoted(meant)}", {number: lead + json.dumps(meant, ensure_ascii=False)})


def is_valid(line: str) -> bool:
    try:
        return all(yaml.parse(line, yaml.CBaseLoader))
    except yaml.YAMLError:
        return False
