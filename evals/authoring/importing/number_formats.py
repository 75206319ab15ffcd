"""A workbook's numbers and dates, as their formats show them."""

import calendar
import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal

from evals.authoring.importing.sheet import Formatted

_PART = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|AM/PM|General|y+|m+|d+|h+|s+|.', re.IGNORECASE)
# Excel shows these in the style of the reader's computer, which the file does not record.
_LOCAL_DATES = ("mm-dd-yy", "m/d/yy h:mm", "General")
_ROUNDING = Context(prec=1000, rounding=ROUND_HALF_UP)


def formatted(value: float | date | time | timedelta, pattern: str) -> Formatted:
    if isinstance(value, int | float):
        # Excel shows 15 digits, which is what makes 0.1 + 0.2 look like 0.3.
        number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
        plain = f"{number:f}"
        shown = plain if pattern == "General" else _number(number, pattern) or plain
    elif isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        plain = f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        shown = plain if "s" in pattern.lower() else plain[:-3]
    else:
        plain = str(value).removesuffix(" 00:00:00")
        shown = plain if pattern in _LOCAL_DATES else _moment(value, pattern)
    cell = Formatted(shown.strip())
    cell.plain = plain
    return cell


def _sections(pattern: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for part in _PART.findall(pattern):
        if part == ";":
            sections.append([])
        else:
            sections[-1].append(part)
    return sections


def _literal(part: str) -> str:
    if part.startswith("[$"):
        return part[2:-1].partition("-")[0]
    if len(part) > 1 and part[0] in "[_*":
        return ""
    return part.strip('"') if part[0] == '"' else part.removeprefix("\\")


def _number(number: Decimal, pattern: str) -> str | None:
    """None for fractions, exponents and conditions, where the plain number is the better text."""
    sections = _sections(pattern)
    index = 1 if number < 0 and len(sections) > 1 else 2 if number == 0 and len(sections) > 2 else 0
    parts = sections[index]
    slots = [at for at, part in enumerate(parts) if part in ("0", "#", "?")]
    if not slots or not number.is_finite() or {"E", "e", "/"}.intersection(parts) or re.search(r"\[[<>=]", pattern):
        return None
    point = parts.index(".") if "." in parts[: slots[-1]] else len(parts)
    whole, decimals = [at for at in slots if at < point], [at for at in slots if at > point]
    thousands = len(re.findall(",", "".join(part for part in parts[slots[-1] :] if len(part) == 1)))
    scaled = abs(number).scaleb(2 * parts.count("%") - 3 * thousands)
    digits, _, fraction = f"{scaled.quantize(Decimal(1).scaleb(-len(decimals)), context=_ROUNDING):f}".partition(".")
    digits = digits.lstrip("0").zfill(sum(parts[at] == "0" for at in whole))
    if "," in parts[slots[0] : slots[-1]]:
        digits = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", digits)
    shown = ["" if part == "," or at in slots else _literal(part) for at, part in enumerate(parts)]
    for at in reversed(whole[1:]):
        shown[at], digits = digits[-1:], digits[:-1]
    first = whole[0] if whole else point
    shown[first] = digits + shown[first]
    if decimals:
        shown[decimals[0]] = fraction.rstrip("0").ljust(sum(parts[at] == "0" for at in decimals), "0")
        if not shown[decimals[0]]:
            shown[point] = shown[point].removesuffix(".")
    return "-" * (number < 0 and index == 0) + "".join(shown)


def _moment(value: date | time, pattern: str) -> str:
    if isinstance(value, time):
        value = datetime.combine(date(1900, 1, 1), value)
    at = value if isinstance(value, datetime) else datetime.combine(value, time())
    parts = _sections(pattern)[0]
    codes = [part.lower() for part in parts]
    hour = (at.hour % 12 or 12) if "am/pm" in codes else at.hour
    fields = [index for index, code in enumerate(codes) if code[0] in "ymdhs"]
    shown = [("AM" if at.hour < 12 else "PM") if part.lower() == "am/pm" else _literal(part) for part in parts]
    letters = "".join(codes[index][0] for index in fields)
    for place, index in enumerate(fields):
        letter, width = letters[place], len(codes[index])
        if letter == "y":
            shown[index] = f"{at.year % 100:02}" if width < 3 else str(at.year)
        elif width > 2 and letter in "md":
            name = calendar.month_name[at.month] if letter == "m" else calendar.day_name[at.weekday()]
            shown[index] = name[:3] if width == 3 else name
        else:
            is_minute = letters[:place].endswith("h") or letters[place + 1 :].startswith("s")
            number = {"m": at.minute if is_minute else at.month, "d": at.day, "h": hour, "s": at.second}[letter]
            shown[index] = str(number).zfill(width)
    return "".join(shown)
