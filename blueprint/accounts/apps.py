from django.apps import AppConfig
from django.conf import settings
from django.db import connection

from blueprint.common.problems import UsageError
from blueprint.store import extensions


class AccountsConfig(AppConfig):
    name = "blueprint.accounts"

    def ready(self) -> None:
        extensions.setting_checks.append(check_sign_up)
        extensions.housekeeping.append(drop_ended_throttles)


def check_sign_up() -> None:
    from blueprint.delivery.account_mail import can_mail

    if settings.SIGN_UP_IS_OPEN and not can_mail():
        raise UsageError("GREENROOM_SIGN_UP=open needs EMAIL_URL, because each new address has to be confirmed.")


def drop_ended_throttles() -> None:
    """Django leaves expired entries until the table is full, and then drops live ones with them."""
    with connection.cursor() as cursor:
        cursor.execute("delete from accounts_throttle where expires < now()")
