"""Signing in, and a workspace's members, tokens and settings."""
