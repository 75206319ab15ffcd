#!/usr/bin/env python
"""Django's commands, against DATABASE_URL or else the embedded Postgres."""

import sys

from django.core.management import execute_from_command_line

from blueprint.site.startup import django_site

if __name__ == "__main__":
    with django_site(migrate=False):
        execute_from_command_line(sys.argv)
