"""Runs the same evals on several models, and names the cheapest that is not measurably worse."""
