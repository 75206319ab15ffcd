"""Checks that an app's code fits its tables, without running it."""
