"""The pages that list an app's users and webhooks."""
