"""Runs migrations, keeps their result as templates, and reads the tables that they made."""
