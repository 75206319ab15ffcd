"""What can be worked out from given quantities, in hundredths.

With enough operands every number is some sum. So only the plainest sums always count; a wider family counts only
where its results lie so far apart that a wrong number would seldom land on one.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from functools import cache
from itertools import combinations, product

FEW_OPERANDS = 6
CHANCE = 0.03
"""The largest share of nearby numbers that a wide family may explain."""


def hundredths(value: Decimal) -> int:
    return round(abs(value) * 100) if value.adjusted() < 15 else 0


class Arithmetic:
    """The quantities that were given, from which a reply may work out others."""

    def __init__(self) -> None:
        self.given: list[int] = []
        self._spoken: list[int] = []
        self._totals: set[int] = set()
        self._columns: list[list[int]] = []

    def learn_column(self, column: list[int]) -> None:
        self._totals.add(sum(column))
        if 1 < len(column) <= 8:
            self._columns.append(column)

    def learn_spoken(self, amounts: Iterable[int]) -> None:
        """Quantities that a reply stated rightly, which are the likeliest operands of what it says next."""
        self._spoken += amounts

    def products(self, in_reply: list[int]) -> set[int]:
        return _products(_latest(self.given, 4)) | _products(_latest(in_reply, 4))

    def explainer(self, in_reply: list[int]) -> Callable[[int], bool]:
        given = _latest(self.given, 120)
        spoken = _latest(self._spoken + in_reply, 24)
        plain = _pairs(given[:FEW_OPERANDS]) | _pairs(_latest(in_reply, FEW_OPERANDS))
        plain |= {sum(in_reply), sum(given) if len(given) <= FEW_OPERANDS else 0} - {0}
        plain |= self.products(in_reply)
        plain |= {0} if len(set(in_reply)) < len(in_reply) else set()
        families: list[Callable[[], Iterable[int]]] = [
            lambda: _runs(in_reply[:60]),
            lambda: _pairs(spoken) | _products(spoken[:8]),
            lambda: (total for column in self._columns[-12:] for total in _subset_sums(column, (0, 1))),
            lambda: _subset_sums(spoken[:4], (-1, 0, 1)),
            lambda: _subset_sums(spoken[:6], (-1, 0, 1)),
            lambda: _subset_sums(spoken[:9], (0, 1)),
            lambda: _subset_sums(given[:5], (-1, 0, 1)),
            lambda: _pairs(given[:30]),
            lambda: (abs(a + sign * b) for a in spoken[:6] for b in given for sign in (-1, 1)),
        ]

        @cache
        def results(family: int, step: int) -> list[int]:
            return sorted({result for result in families[family]() if result and result % step == 0})

        def explains(amount: int) -> bool:
            step = 1 if amount % 100 else 100
            if amount in plain or amount in self._totals:
                return True
            return any(_stands_out(amount, results(family, step), step) for family in range(len(families)))

        return explains


def _stands_out(amount: int, results: list[int], step: int) -> bool:
    if bisect_left(results, amount) == bisect_right(results, amount):
        return False
    reach = max(amount // 5, 10 * step)
    others = bisect_right(results, amount + reach) - bisect_left(results, amount - reach) - 1
    return others <= CHANCE * 2 * reach / step


def _latest(amounts: list[int], count: int) -> list[int]:
    return [amount for amount in dict.fromkeys(reversed(amounts[-8 * count :])) if amount][:count]


def _pairs(amounts: list[int]) -> set[int]:
    return {result for a, b in combinations(amounts, 2) for result in (a + b, abs(a - b))}


def _products(amounts: list[int]) -> set[int]:
    return {a * b // 100 for a, b in combinations(amounts, 2) if a % 100 == 0 or b % 100 == 0}


def _runs(amounts: list[int]) -> Iterator[int]:
    for stride in (1, 2):
        for start in range(len(amounts)):
            total = 0
            for amount in amounts[start::stride][:12]:
                total += amount
                yield total


def _subset_sums(amounts: list[int], signs: tuple[int, ...]) -> set[int]:
    sums = {0}
    for amount in amounts:
        sums = {total + sign * amount for total, sign in product(sums, signs)}
    return set(map(abs, sums))
