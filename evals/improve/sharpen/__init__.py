"""Shortens an agent's instructions as far as its evals stay green."""
