"""Tidies up after dead workers."""

from django.conf import settings

from blueprint.runtime.databases import sweep


def drop_leftovers() -> None:
    sweep(settings.TRIAL_DATABASE_URL)
