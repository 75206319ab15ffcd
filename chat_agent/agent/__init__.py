"""The agent loop and its transcript, shared by an app's agent and Build."""
