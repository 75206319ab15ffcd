"""Runs an app: its database, tools and hooks. It returns outbound calls as values, and never delivers one."""
