"""The chat agent: talking to models, the agent loop, Build, and real conversations."""
