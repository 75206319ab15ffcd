"""Renames of roles, tools, parameters, notifications and signals: finding, following and remembering them."""
