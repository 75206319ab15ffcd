"""`grounded`: finds what a reply states that the agent was never given. It uses no model."""

from evals.checks.grounding.inventions import Invention, find_inventions

__all__ = ["Invention", "find_inventions"]
