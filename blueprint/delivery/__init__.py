"""The only code that sends anything: email, signals and invites."""
