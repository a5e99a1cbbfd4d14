"""Signing and checking thinking blocks. A signature holds all that its check needs."""

import hashlib
import hmac
import secrets

from runtime.simulator.errors import RequestError
from runtime.simulator.wire import Json, read

# Not a secret: it is fixed so that conversations survive a restart.
_KEY = b"symfonic-levers simulator"
_NONE = "-"


class Signer:
    """Follows a conversation from its start, to check its blocks and sign the next one."""

    def __init__(self, *, checks_prefix: bool, drops_mismatches: bool) -> None:
        self._checks_prefix = checks_prefix
        self._drops_mismatches = drops_mismatches
        self._prefix = hashlib.sha256()
        self._previous = _NONE
        self.dropped: list[str] = []

    def cover(self, block: bytes) -> None:
        self._prefix.update(block)

    def sign(self, text: str) -> str:
        prefix = self._digest() if self._checks_prefix else _NONE
        nonce = secrets.token_hex(8)  # Real signatures differ also where the thinking does not.
        return f"{prefix}.{self._previous}.{_seal(prefix, self._previous, nonce + text)}{nonce}"

    def admit(self, block: Json, path: str) -> bool:
        """Whether a replayed block stays in the prompt."""
        text = read(block.get("thinking", ""), str, f"{path}.thinking")
        signature = read(block.get("signature", block.get("data")), str, f"{path}.signature")
        prefix, _, rest = signature.partition(".")
        previous, _, seal = rest.partition(".")
        if seal[:32] != _seal(prefix, previous, seal[32:] + text):
            raise RequestError(f"{path}: invalid signature; send thinking blocks back unaltered.")
        if prefix == _NONE or not self._checks_prefix:
            return True
        # Each block names the one before it. The oldest may go, but none from the middle.
        if prefix == self._digest() and self._previous in (_NONE, previous):
            self._previous = seal
            return True
        if not self._drops_mismatches:
            raise RequestError(
                f"{path}: this thinking block is bound to a different conversation. "
                "The system prompt, the tools or an earlier message changed since it was made."
            )
        self.dropped.append(path)
        return False

    def _digest(self) -> str:
        return self._prefix.hexdigest()[:32]


def _seal(prefix: str, previous: str, text: str) -> str:
    return hmac.digest(_KEY, f"{prefix}.{previous}.{text}".encode(), "sha256").hex()[:32]
