"""The forms that edit a blueprint. Each save lands a new version."""
