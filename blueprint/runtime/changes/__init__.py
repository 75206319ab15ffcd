"""Records what a tool call changed in the database."""
