"""Encrypts a secret that must be read again, under the installation's secret key."""

import base64
from typing import TYPE_CHECKING

from django.utils.crypto import salted_hmac

if TYPE_CHECKING:
    from cryptography.fernet import Fernet


def seal(secret: str, purpose: str) -> str:
    return _cipher(purpose).encrypt(secret.encode()).decode()


def unseal(sealed: str, purpose: str) -> str:
    """Empty if it was sealed for another purpose, or under another secret key."""
    if not sealed:
        return ""
    from cryptography.fernet import InvalidToken

    try:
        return _cipher(purpose).decrypt(sealed).decode()
    except InvalidToken:
        return ""


def key_fingerprint() -> str:
    """Tells one secret key from another without giving it away."""
    return salted_hmac(__name__ + ".fingerprint", "", algorithm="sha256").hexdigest()[:16]


def _cipher(purpose: str) -> "Fernet":
    from cryptography.fernet import Fernet  # A gateway with its keys in variables never needs it.

    key = salted_hmac(__name__, purpose, algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))
