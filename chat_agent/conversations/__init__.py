"""Real conversations, on live data: Preview as, an app's own users, and Executions."""
