"""The Django project: settings, URLs, middleware, the `greenroom` command, and the processes that make up a site."""
