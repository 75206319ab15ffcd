"""The callback through which a long job reports its progress, to a terminal or to a page."""

from collections.abc import Callable

Progress = Callable[[int, int, str], None]
"""Takes the steps that are done, the most that there can be, and what is being done now. Any thread may call it."""
