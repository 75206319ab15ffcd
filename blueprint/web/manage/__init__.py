"""Making and deleting apps, and their versions, publishing and secrets."""
