"""Tidies up after dead workers."""

from django.conf import settings

from blueprint.runtime.postgres.databases import sweep
from blueprint.runtime.schema.templates import evict_templates


def drop_leftovers() -> None:
    sweep(settings.TRIAL_DATABASE_URL)
    evict_templates(settings.TRIAL_DATABASE_URL)
