"""Results in words, the same in a terminal and on a page."""

from chat_agent.llm.usage import Usage
from evals.results import Counts


def counts_in_words(counts: Counts) -> str:
    words = {"passed": "passed", "failed": "failed", "error": "with no verdict", "skipped": "skipped"}
    return " · ".join(f"{count} {words[status]}" for status, count in counts if count)


def duration_in_words(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def usage_in_words(usage: Usage) -> str:
    parts = []
    if usage.input_tokens is not None and usage.output_tokens is not None:
        parts.append(f"{usage.input_tokens + usage.output_tokens:,} tokens")
    if usage.cost_usd is not None:
        parts.append(cost_in_words(usage.cost_usd))
    return " · ".join(parts)


def cost_in_words(dollars: float) -> str:
    if 0 < dollars < 0.0001:
        return "under $0.0001"
    return f"${dollars:.2f}" if dollars >= 0.1 else f"${dollars:.4f}"
