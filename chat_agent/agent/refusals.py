"""Why a message is not taken, in a real conversation or in a Build chat. Each error's text is shown to its sender."""

MOST_TURNS = 200
LONGEST_MESSAGE = 20_000


class BadMessage(Exception):
    """The message itself is at fault: it is empty, too long, or from a role that does not exist."""


class NotNow(Exception):
    """The app, the conversation or the draft is in no state for what was asked."""
