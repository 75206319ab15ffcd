"""Storing real conversations and their tool calls, and recovering turns that were broken off."""
