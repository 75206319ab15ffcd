"""Inserts the rows of a set's seed."""
