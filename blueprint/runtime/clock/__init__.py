"""The clock of a set that pins `now`."""
