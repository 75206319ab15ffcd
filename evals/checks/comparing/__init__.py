"""Comparing what a check expects with a value, a column or a tool call."""
