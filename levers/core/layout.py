"""The outline of a prompt: what the cost forecast needs to know of it, and no text."""

from zlib import crc32

from msgspec import Struct

from levers.core.tools import estimate_tokens

FIVE_MINUTES, ONE_HOUR = 300, 3600


class Layout(Struct, frozen=True, array_like=True):
    place: int = 0  # How many of the model's replies come before this call.
    tokens: int = 0  # All but the tools, estimated. Zero where the provider holds the history.
    system_tokens: int = 0  # The part of the system prompt that conversations can share.
    system_key: int = 0
    # Differs when a setting, the rest of the system prompt or the history's start does.
    history_key: int = 0
    # On Messages, the seconds that a breakpoint on the tools, system and messages asks for.
    lifetimes: tuple[int, int, int] = (0, 0, 0)


def layout_of(
    place: int,
    size: int,
    system: str,
    history_start: object,
    lifetimes: tuple[int, int, int] = (0, 0, 0),
) -> Layout:
    shared = system.encode(errors="replace")
    keys = crc32(shared), crc32(repr(history_start).encode())
    return Layout(place, estimate_tokens(size), estimate_tokens(len(shared)), *keys, lifetimes)


def lifetime_of(marker: object) -> int:
    if not isinstance(marker, dict):
        return 0
    return ONE_HOUR if marker.get("ttl") == "1h" else FIVE_MINUTES
