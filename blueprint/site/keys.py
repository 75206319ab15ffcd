"""Notices a machine whose keys are not those that the site's database is used with."""

import logging

from django.conf import settings
from django.utils.crypto import salted_hmac

from blueprint.store import site_facts
from blueprint.store.encryption import WrongKey, decrypt, encrypt

logger = logging.getLogger(__name__)
_ENCRYPTION = "encryption key"
_SIGNING = "signing key"


def encryption_key_fits(*, settle: bool = True) -> bool:
    """Whether this is the key that the database is used with. The first process to ask settles which that is."""
    proof = site_facts.read(_ENCRYPTION)
    if proof is None:
        if settle:
            site_facts.write(_ENCRYPTION, encrypt("Greenroom"))
        return True
    try:
        decrypt(proof)
    except WrongKey:
        return False
    return True


def note_signing_key() -> None:
    """Only a warning, because changing this key is how an operator signs everyone out."""
    mark = salted_hmac(__name__, "Greenroom", settings.SECRET_KEY, algorithm="sha256").hexdigest()
    if site_facts.read(_SIGNING) not in (None, mark):
        logger.warning(
            "GREENROOM_SIGNING_KEY is not the one that the last process started with. "
            "People are signed out until it is the same on every machine."
        )
    site_facts.write(_SIGNING, mark)
