"""Runs one tool call: its arguments, its SQL or Python, and its hooks."""
