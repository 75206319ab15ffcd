"""Rate limits on what an app's users and the public do, counted in the platform's database."""

from dataclasses import dataclass

from django.db import connection
from django.db.models.functions import Now

from chat_agent.conversations.models import RateWindow

_COUNT = f"""
insert into {RateWindow._meta.db_table} as it (key, count, ends_at) values (%s, 1, now() + make_interval(secs => %s))
on conflict (key) do update set
    count = case when it.ends_at <= now() then 1 else it.count + 1 end,
    ends_at = case when it.ends_at <= now() then excluded.ends_at else it.ends_at end
returning count, ceil(extract(epoch from ends_at - now()))::integer
"""


class TooMany(Exception):
    def __init__(self, seconds: int) -> None:
        wait = "a minute" if seconds <= 60 else f"{-(-seconds // 60)} minutes"
        super().__init__(f"That is too many requests for now. Try again in {wait}.")
        self.seconds = seconds


@dataclass(frozen=True)
class RateLimit:
    name: str
    most: int
    seconds: int

    def spend(self, who: object) -> None:
        """Raises TooMany."""
        with connection.cursor() as cursor:
            cursor.execute(_COUNT, [self._key(who), self.seconds])
            count, seconds_left = cursor.fetchone()
        if count > self.most:
            raise TooMany(seconds_left)

    def forget(self, who: object) -> None:
        RateWindow.objects.filter(key=self._key(who)).delete()

    def _key(self, who: object) -> str:
        return f"{self.name} {who}"[:200]


def drop_ended_windows() -> None:
    RateWindow.objects.filter(ends_at__lt=Now()).delete()
