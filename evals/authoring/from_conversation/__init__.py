"""Turns a real conversation into a case: its seed, its checks, and stand-ins for personal details."""
