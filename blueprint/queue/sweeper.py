"""Ends the work of workers that are gone. It is never done again: its tools may already have written and sent."""

from datetime import timedelta

from django.db.models import DateTimeField, Func
from django.db.models.functions import Now
from django.db.models.lookups import LessThan

from blueprint.queue import waits
from blueprint.queue.kinds import work_kinds


def end_abandoned_work() -> None:
    # While Postgres was down, living workers were silent too.
    postgres_started = Func(function="pg_postmaster_start_time", output_field=DateTimeField())
    has_been_up: LessThan[object] = LessThan(postgres_started, Now() - timedelta(seconds=waits.RECONNECT))
    long_ago = Now() - timedelta(seconds=waits.WORK_ABANDONED)
    for kind in work_kinds:
        silent = kind.rows.filter(has_been_up, status="running", touched_at__lt=long_ago)
        kind.break_off(silent, "The worker stopped")
