"""The builder's pages and the API for apps."""
