"""The work queue: each piece of work is a row that one worker claims. The broker only says when to look."""
