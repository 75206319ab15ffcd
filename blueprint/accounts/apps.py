from collections.abc import Iterator
from contextlib import contextmanager

from django.apps import AppConfig
from django.conf import settings
from django.db import connection

from blueprint import extensions
from blueprint.spec.problems import UsageError


class AccountsConfig(AppConfig):
    name = "blueprint.accounts"

    def ready(self) -> None:
        extensions.site_services.append(_sign_up_can_work)
        extensions.housekeeping.append(drop_ended_throttles)


@contextmanager
def _sign_up_can_work() -> Iterator[None]:
    from blueprint.accounts.mail import can_mail

    if settings.SIGN_UP_IS_OPEN and not can_mail():
        raise UsageError("GREENROOM_SIGN_UP=open needs EMAIL_URL, because each new address has to be confirmed.")
    yield


def drop_ended_throttles() -> None:
    """Django leaves expired entries until the table is full, and then drops live ones with them."""
    with connection.cursor() as cursor:
        cursor.execute("delete from accounts_throttle where expires < now()")
