"""Template filters that put an amount of credits in words."""

from decimal import Decimal

from django import template

from blueprint.credits import rates

register = template.Library()
register.filter(rates.amount_in_words)
register.filter(rates.credits_in_words)


@register.filter
def about_credits(credits: Decimal) -> str:
    """To two figures: an estimate is no better."""
    words = rates.credits_in_words(Decimal(f"{credits:.2g}"))
    return words if words.startswith("under") else f"about {words}"
