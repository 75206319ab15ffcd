"""What a site stores about apps: their versions, secrets and databases, and how a version lands and is published."""
