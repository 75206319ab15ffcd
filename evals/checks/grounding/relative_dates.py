"""The days that phrases such as "tomorrow", "next Friday" and "in 3 days" point to."""

import re
from calendar import monthrange
from collections.abc import Iterator
from datetime import date, timedelta

from evals.checks.grounding.numerals import IN_WORDS, from_words

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
WEEKDAY = rf"(?:{'|'.join(WEEKDAYS)}|(?-i:Mon|Tues?|Wed|Thu(?:rs?)?|Fri|Sat|Sun))"
_NAMED_DAY = re.compile(
    rf"\b(?:(?P<near>day after tomorrow|day before yesterday|tomorrow|yesterday)"
    rf"|(?:(?P<which>next|this|coming|last) )?(?P<day>{WEEKDAY}|weekend|week\b)"
    r"|(?P<month>end of (?:the|this) month))\b",
    re.I,
)
_NEAR = {"day after tomorrow": 2, "day before yesterday": -2, "tomorrow": 1, "yesterday": -1}
_PERIOD = re.compile(
    rf"\b(?:(?P<from>\d{{1,3}}) ?(?:-|to) ?)?(?P<count>\d{{1,3}}|{IN_WORDS}|a)[ -]"
    r"(?P<working>business |working )?(?P<unit>day|night|week|fortnight|month|year)s?\b(?P<ago> ago)?",
    re.I,
)
_DAYS_IN = {"day": 1, "night": 1, "week": 7, "fortnight": 14}

Period = tuple[int, str]


def weekday_number(name: str) -> int:
    return [day[:3] for day in WEEKDAYS].index(name[:3].lower())


def named_days(text: str, today: date, *, bare_weekdays: bool) -> Iterator[date]:
    for match in _NAMED_DAY.finditer(text):
        which = (match["which"] or "").lower()
        day = (match["day"] or "").lower()
        if match["near"]:
            yield today + timedelta(_NEAR[match["near"].lower()])
        elif match["month"]:
            yield today.replace(day=monthrange(today.year, today.month)[1])
        elif day == "week":
            if which and bare_weekdays:
                monday = {"next": 7, "coming": 7, "this": 0, "last": -7}[which] - today.weekday()
                yield from (today + timedelta(monday + offset) for offset in range(7))
        elif which or bare_weekdays:
            for weekday in (5, 6) if day == "weekend" else (weekday_number(day),):
                ahead = (weekday - today.weekday()) % 7
                # People disagree on which Friday is "next Friday".
                offsets = {"next": (ahead, ahead + 7), "last": (ahead - 7,)}.get(which, (ahead, ahead or 7))
                yield from (today + timedelta(offset) for offset in offsets)


def periods(text: str) -> Iterator[Period]:
    for match in _PERIOD.finditer(text):
        count = int(match["count"]) if match["count"].isdecimal() else from_words(match["count"]) or 1
        unit = "working day" if match["working"] else match["unit"].lower()
        for each in {min(count, 999), int(match["from"] or min(count, 999))}:
            yield -each if match["ago"] else each, unit


def shifted(day: date, period: Period) -> date:
    count, unit = period
    if unit == "working day":
        weeks, rest = divmod(count, 5)
        day += timedelta(weeks=weeks)
        for _ in range(rest):
            day += timedelta({4: 3, 5: 2}.get(day.weekday(), 1))
        return day
    if unit in _DAYS_IN:
        return day + timedelta(count * _DAYS_IN[unit])
    year, month = divmod(day.year * 12 + day.month - 1 + count * (12 if unit == "year" else 1), 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))
