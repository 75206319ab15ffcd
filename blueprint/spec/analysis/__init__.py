"""What an app's SQL and Python can be seen to do without running them."""
