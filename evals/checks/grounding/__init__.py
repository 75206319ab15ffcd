"""Finds what a reply states that the agent was never given, for `grounded`. Start at `inventions`."""
