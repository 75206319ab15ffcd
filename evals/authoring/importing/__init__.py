"""Reads CSV, Excel and JSON files as cases or seed rows."""
