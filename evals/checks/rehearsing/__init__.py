"""Trying the calls of an `ends_like`, and comparing their changes with those of the case."""
