"""The ways in which the store refuses a request. A message is shown to the builder as it is."""


class CannotRun(Exception):
    """A run, a re-scoring or a job was not queued."""


class EditConflict(Exception):
    """Somebody saved or deleted the set after this form was opened."""


class CannotBringBack(Exception):
    """The set would not be valid with the earlier case in it."""


class CannotAccept(Exception):
    """A generated set was not stored. Each argument is a reason."""
