"""Amounts, counts, and ids made of digits."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from evals.checks.grounding.arithmetic import Arithmetic, hundredths
from evals.checks.grounding.numerals import Numeral, take_numbering, take_numerals
from evals.checks.grounding.records import names_an_id, rows_of
from evals.checks.grounding.unread_text import Span, UnreadText
from evals.checks.nested import nodes

_CHOICE = re.compile(r"\b(?:option|step|choice)s? #?\d\d?\b(?:,? (?:or|and) \d\b)?|\b24/7\b", re.I)
_BULLET = re.compile(r"^ {0,8}[-•] ", re.M)
_TIME_UNIT = re.compile(
    r"(?: ?(?:-|to) ?\d+)?[ -]?(?:business |working )?(?:minute|hour|day|week|month|year)s?\b", re.I
)
_MANNER_OF_SPEECH = re.compile(r" (?:\w+ )?(?:things|options|ways|steps|questions|details|pieces|choices|digits)\b")
_POINTING = re.compile(r"\b(?:the|these|those|last|first|one or) $", re.I)
_ENDING = re.compile(r"(?:\bend(?:ing|s)(?: in| with)?|\bdigits(?: are)?|[•…]|\.\.\.)[: ]*$", re.I)
_ROUGHLY = re.compile(r"(?:\b(?:about|around|roughly|approximately|nearly|almost|just over|just under)|~) *\W?$", re.I)
_PERCENT = re.compile(r" ?(?:%|percent|per cent)")
_MONEY_WORD = re.compile(
    r"(?:price|cost|amount|total|balance|fee|deposit|paid|due|owe|budget|rate|tax|discount|credit|refund|charge|limit"
    r"|shipping|cents)\w*(?: =|:| is| of)? -?$",
    re.I,
)
_UNIT_SIZES = {"cent": (1, 100), "pence": (1, 100), "min": (1, 60), "hour": (60, 1), "week": (7, 1), "day": (1, 7)}
_UNIT = re.compile(rf"[ -]?({'|'.join(_UNIT_SIZES)})(?:ute)?s?\b")


class Numbers:
    """The numbers that the agent was given, and the counts and totals of what its tools returned."""

    def __init__(self) -> None:
        self.also_given: set[int] = set()
        self._given: set[Decimal] = set()
        self._rounded: set[Decimal] = set()
        self._endings: set[str] = set()
        self._counts: set[int] = set()
        self._tally: Counter[tuple[str, str]] = Counter()
        self._arithmetic = Arithmetic()
        # Apart, so that a shoe size is never added to a price.
        self._prices = Arithmetic()

    def forget_operands(self) -> None:
        self._arithmetic.given.clear()
        self._prices.given.clear()

    def learn(self, unread: UnreadText) -> None:
        self._counts.add(take_numbering(unread) or -1)
        for numeral in take_numerals(unread):
            value = numeral.value
            self._given.update((value, *numeral.other_readings))
            self._endings.update(str(value)[-length:] for length in (2, 3, 4, 5, 6))
            if numeral.is_id or value.adjusted() > 15:
                continue
            unit = _UNIT.match(unread.after(numeral.end, 12))
            if unit:
                times, over = _UNIT_SIZES[unit[1]]
                self._given.add(value * times / over)
                value = value / 100 if over == 100 else value
            if value != value.quantize(Decimal("0.01")):
                self._given.update(value.quantize(Decimal(place), ROUND_HALF_UP) for place in ("0.1", "0.01", "0.001"))
            places = (0, value.adjusted(), value.adjusted() - 1)
            self._rounded.update(value.quantize(Decimal(1).scaleb(place), ROUND_HALF_UP) for place in places)
            if not (numeral.in_words and value == 1):
                self._arithmetic.given.append(hundredths(value))
            if _is_price(numeral) or _MONEY_WORD.search(unread.before(numeral.start)):
                self._prices.given.append(hundredths(value))

    def learn_result(self, tool: str, result: Any) -> None:
        """How many rows it has, how many share a value, and what its columns add up to."""
        self._tally["", tool] += 1
        self._counts.add(self._tally["", tool])
        for field, node in nodes(result):
            if isinstance(node, float) and _is_amount(field, node):
                self._prices.given.append(hundredths(Decimal(str(node))))
            rows = rows_of(node)
            if rows is None:
                continue
            self._tally[tool, field] += len(rows)
            self._counts |= {len(rows), self._tally[tool, field]}
            alike: Counter[tuple[str, str]] = Counter()
            columns: defaultdict[str, list[int]] = defaultdict(list)
            for row in rows:
                cells = list(_cells(row))
                alike.update((name, str(cell)) for name, cell in cells)
                amounts = [(name, hundredths(Decimal(str(cell)))) for name, cell in cells if _is_amount(name, cell)]
                if len(amounts) == 2:
                    amounts.append(("×", amounts[0][1] * amounts[1][1] // 100))
                for name, amount in amounts:
                    columns[name].append(amount // 100 if "cents" in name else amount)
            self._tally.update(alike)
            self._counts.update(alike.values(), (self._tally[cell] for cell in alike))
            for column in columns.values():
                self._arithmetic.learn_column(column)
                self._prices.learn_column(column)

    def invented(self, unread: UnreadText) -> Iterator[Span]:
        listed = {take_numbering(unread), len(_BULLET.findall(unread.whole))} - {0}
        unread.take(_CHOICE)
        numerals = [numeral for numeral in take_numerals(unread) if not _is_figure_of_speech(numeral, unread)]
        doubtful = [numeral for numeral in numerals if not self._knows(numeral, unread, listed)]
        stated = [numeral for numeral in numerals if not numeral.is_id and numeral.value in self._given]
        products = self._arithmetic.products([hundredths(numeral.value) for numeral in stated])
        for arithmetic, is_price in ((self._prices, True), (self._arithmetic, False)):
            operands = [hundredths(numeral.value) for numeral in stated if _is_price(numeral) == is_price]
            results = [numeral for numeral in doubtful if _is_price(numeral) == is_price]
            for numeral in self._unexplained(results, operands, arithmetic, products):
                yield Span(numeral.start, numeral.end, "number")

    def _unexplained(
        self, doubtful: list[Numeral], operands: list[int], arithmetic: Arithmetic, products: set[int]
    ) -> list[Numeral]:
        # More than one pass, because a balance may be worked out from a total that was itself worked out.
        for _ in range(3 if doubtful else 0):
            explains = arithmetic.explainer(operands)
            amounts = {numeral: hundredths(numeral.value) for numeral in doubtful if _may_be_worked_out(numeral)}
            worked_out = {numeral: n for numeral, n in amounts.items() if n in products or explains(n)}
            doubtful = [numeral for numeral in doubtful if numeral not in worked_out]
            operands = [*operands, *worked_out.values()]
            self._given.update(numeral.value for numeral in worked_out if _is_price(numeral))
            if not (worked_out and doubtful):
                break
        arithmetic.learn_spoken(operands)
        return doubtful

    def _knows(self, numeral: Numeral, unread: UnreadText, listed: set[int]) -> bool:
        value = numeral.value
        before = unread.before(numeral.start)
        after = unread.after(numeral.end)
        if not self._given.isdisjoint((value, *numeral.other_readings)):
            return True
        if _ENDING.search(before):
            return str(value) in self._endings
        if _PERCENT.match(after):
            return value / 100 in self._given
        if _ROUGHLY.search(before) and value in self._rounded:
            return True
        if numeral.is_money or numeral.is_id:
            return False
        if _TIME_UNIT.match(after):
            return value in self.also_given
        return value in self._counts or value in listed or (value > 1900 and value in self.also_given)


def _is_figure_of_speech(numeral: Numeral, unread: UnreadText) -> bool:
    after = unread.after(numeral.end)
    if numeral.is_money or numeral.value > 10 or _TIME_UNIT.match(after):
        return False
    if numeral.in_words and (numeral.value == 1 or _POINTING.search(unread.before(numeral.start))):
        return True
    return bool(_MANNER_OF_SPEECH.match(after)) and numeral.value <= 5


def _is_price(numeral: Numeral) -> bool:
    return numeral.is_money or numeral.value.as_tuple().exponent == -2


def _may_be_worked_out(numeral: Numeral) -> bool:
    return not numeral.is_id and numeral.value.adjusted() < 15 and numeral.value * 100 % 1 == 0


def _cells(row: Any) -> Iterator[tuple[str, Any]]:
    for name, cell in row.items() if isinstance(row, dict) else [("", row)]:
        for inner, value in cell.items() if isinstance(cell, dict) else [(name, cell)]:
            if not isinstance(value, dict | list):
                yield inner, value


def _is_amount(name: str, cell: Any) -> bool:
    return not names_an_id(name) and bool(re.fullmatch(r"-?\d{1,15}(?:\.\d+)?", str(cell)))
