"""The two ways in which sending can fail."""


class NotYet(Exception):
    """It could not be delivered now, and may be later."""


class Undeliverable(Exception):
    """Trying again would not help."""
