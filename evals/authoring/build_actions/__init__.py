"""The actions with which Build changes eval sets, and its warnings about those changes."""
