"""Runs an app's sets with and without Build's draft, and compares the results."""
