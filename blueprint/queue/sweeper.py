"""Ends the work of workers that are gone. It is never done again: its tools may already have written and sent."""

from datetime import timedelta

from django.db.models import DateTimeField, Func
from django.db.models.functions import Now
from django.db.models.lookups import LessThan

from blueprint.queue.kinds import work_kinds

SILENCE_MEANS_DEAD = timedelta(seconds=30)
_TIME_TO_RECONNECT = timedelta(seconds=5)


def end_abandoned_work() -> None:
    # While Postgres was down, the living were silent too.
    has_been_up: LessThan[object] = LessThan(
        Func(function="pg_postmaster_start_time", output_field=DateTimeField()), Now() - _TIME_TO_RECONNECT
    )
    for kind in work_kinds:
        silent = kind.rows.filter(has_been_up, status="running", touched_at__lt=Now() - SILENCE_MEANS_DEAD)
        kind.break_off(silent, "The worker stopped")
