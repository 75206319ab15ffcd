"""The pages of real conversations."""
