"""The parts of a check's form and of its spreadsheet cell."""
