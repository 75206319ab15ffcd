"""One file for each check and its negation. A new file here is found with no other edit."""
