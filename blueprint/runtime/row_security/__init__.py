"""Applies an app's row-level security and revokes to each caller."""
