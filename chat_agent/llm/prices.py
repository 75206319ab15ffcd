"""Estimates what model calls will cost, before they are made."""

from chat_agent.llm.settings import LOCAL, ModelChoice
from chat_agent.llm.usage import Usage


def price_of(choice: ModelChoice, usage: Usage) -> float | None:
    """At list prices, with nothing cached. None for a model whose price is not known."""
    if choice.provider in (LOCAL, "ollama") or usage.input_tokens is None or usage.output_tokens is None:
        return None
    import genai_prices

    # Some prices rise with the length of one call, so it is the average call that is priced.
    calls = max(usage.calls, 1)
    each = genai_prices.Usage(input_tokens=usage.input_tokens // calls, output_tokens=usage.output_tokens // calls)
    try:
        return float(genai_prices.calc_price(each, choice.name.rpartition("/")[2]).total_price) * calls
    except (LookupError, ValueError):
        return None
