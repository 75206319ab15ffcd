"""Filters and tags for the Evals pages."""
