"""What a credit is. This imports no Django, so that estimates can use it."""

from dataclasses import dataclass
from decimal import Decimal

CREDITS_A_DOLLAR = 100
TOKENS_A_CREDIT = 1_000
TOKENS_HELD_FOR_AN_ANSWER = 1_000
MOST_CREDITS = 1_000_000_000
_SMALLEST = Decimal("0.000001")


@dataclass(frozen=True)
class Quote:
    """What one call may cost, in credits."""

    likely: Decimal
    most: Decimal
    most_tokens: int


def credits_for(cost_usd: float | None, tokens: float) -> Decimal:
    """By price where that is known, and otherwise by tokens."""
    credits = cost_usd * CREDITS_A_DOLLAR if cost_usd is not None and cost_usd >= 0 else tokens / TOKENS_A_CREDIT
    return Decimal(min(credits, MOST_CREDITS)).quantize(_SMALLEST)


def amount_in_words(credits: Decimal | int) -> str:
    if 0 < credits < Decimal("0.005"):
        return "under 0.01"
    return f"{credits:,.0f}" if credits >= 100 else f"{credits:.2f}".rstrip("0").rstrip(".")


def credits_in_words(credits: Decimal | int) -> str:
    amount = amount_in_words(credits)
    return f"{amount} credit" if amount == "1" else f"{amount} credits"
