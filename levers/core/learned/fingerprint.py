"""A Bloom filter of the turns that a map was fitted to. It goes wherever the map is applied."""

import hashlib
from base64 import b64decode, b64encode
from collections.abc import Collection, Iterator

# About one other turn in a hundred is taken for a fitted one, which only leaves it uncounted.
_BITS_PER_TURN, _PROBES = 10, 6


def _bits(key: bytes, size: int) -> Iterator[tuple[int, int]]:
    digest = hashlib.blake2b(key, digest_size=4 * _PROBES).digest()
    for start in range(0, len(digest), 4):
        yield divmod(int.from_bytes(digest[start : start + 4]) % (size * 8), 8)


def fingerprint_of(keys: Collection[bytes]) -> str:
    bits = bytearray(3 * (len(keys) * _BITS_PER_TURN // 24 + 8))  # So that it needs no padding.
    for key in keys:
        for byte, bit in _bits(key, len(bits)):
            bits[byte] |= 1 << bit
    return b64encode(bits).decode()


class Fingerprint:
    def __init__(self, encoded: str) -> None:
        self._bits = b64decode(encoded)

    def __contains__(self, key: bytes) -> bool:
        bits = self._bits
        return bool(bits) and all(bits[byte] >> bit & 1 for byte, bit in _bits(key, len(bits)))
