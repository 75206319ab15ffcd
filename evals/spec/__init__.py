"""Eval sets and their cases as frozen models, and reading them from a folder."""
