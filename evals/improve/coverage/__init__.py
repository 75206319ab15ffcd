"""Which of an app's tools, roles, outbound calls, hooks and tables the passing cases exercise."""
