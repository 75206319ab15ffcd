"""What checks read of a live database."""
