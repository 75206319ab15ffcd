"""Builders' accounts, their workspaces, and what each member may do."""
