"""The actions that Build can take on a blueprint."""
