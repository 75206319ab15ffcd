"""Values that are kept encrypted in the database."""

import base64
import hashlib
from typing import TYPE_CHECKING, Any

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import models

if TYPE_CHECKING:
    _TextField = models.TextField[str, str]
else:
    _TextField = models.TextField


class WrongKey(Exception):
    def __init__(self) -> None:
        super().__init__(
            "A stored value was encrypted with another key. Put back the `encryption-key` file of the state folder, "
            "or the GREENROOM_ENCRYPTION_KEY, that this database was used with."
        )


def encrypt(text: str) -> str:
    return _cipher().encrypt(text.encode()).decode()


def decrypt(token: str) -> str:
    try:
        return _cipher().decrypt(token.encode()).decode()
    except InvalidToken:
        raise WrongKey from None


class EncryptedTextField(_TextField):
    """A text column that is stored encrypted. It cannot be searched, except for being blank."""

    def get_prep_value(self, value: Any) -> Any:
        return encrypt(value) if value else value

    def from_db_value(self, value: str | None, *_: object) -> str | None:
        return decrypt(value) if value else value


def _cipher() -> Fernet:
    if not settings.ENCRYPTION_KEY:
        raise ImproperlyConfigured("GREENROOM_ENCRYPTION_KEY is not set.")
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(settings.ENCRYPTION_KEY.encode()).digest()))
