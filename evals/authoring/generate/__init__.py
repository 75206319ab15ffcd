"""Has a model write a new set. Users know this as Draft a set, and `greenroom draft`."""
