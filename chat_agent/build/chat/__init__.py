"""The Build page: stored chats, their turns in a worker, and landing their drafts."""
