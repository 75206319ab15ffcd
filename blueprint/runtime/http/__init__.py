"""Builder code's web requests, real or canned."""
