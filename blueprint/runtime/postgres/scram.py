"""What Postgres stores for a password that Greenroom made up."""

import hashlib
import hmac
import secrets
from base64 import b64encode

# Rounds slow down guessing, and these passwords are random. The usual 4,096 are most of the cost of connecting.
_ROUNDS = 1


def verifier_of(password: str) -> str:
    """In the form of RFC 5803. libpq makes one too, but before version 17 never with fewer rounds."""
    salt = secrets.token_bytes(16)
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, _ROUNDS)
    stored_key = hashlib.sha256(hmac.digest(salted, b"Client Key", "sha256")).digest()
    server_key = hmac.digest(salted, b"Server Key", "sha256")
    keys = ":".join(b64encode(key).decode() for key in (stored_key, server_key))
    return f"SCRAM-SHA-256${_ROUNDS}:{b64encode(salt).decode()}${keys}"
