"""A whole site in one file: the platform's database, and each app's live one."""
