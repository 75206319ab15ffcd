"""YAML files: reading them with line numbers, writing them, and changing them without losing their comments."""
