"""The app being built, how it runs, and the site that hosts it."""
