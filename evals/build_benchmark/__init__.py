"""Measures Build itself on a catalog of prompts. Users know this as `greenroom build-evals`."""
