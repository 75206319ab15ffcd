"""What an app is (its blueprint), and how its files are read, checked and written. Nothing here runs it."""
