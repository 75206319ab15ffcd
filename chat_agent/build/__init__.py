"""Build: the agent that changes a draft of an app, through a closed catalog of actions."""
