"""`migrations/` as other tools leave it: which files run, in what order, and which parts of them."""
