"""What the ledger keeps of a reply. It holds no readable text."""

import hashlib

import msgspec
from msgspec import Struct

from levers.core.conversation import ToolCall
from levers.core.cues import Cue
from levers.core.delivery import UNTOUCHED, Rewrite
from levers.core.forcing import Selection


class Entry(Struct, frozen=True, omit_defaults=True):
    tenant_id: int
    conversation_id: str
    turn_id: str
    message_digest: bytes = b""
    toolset: str = ""
    kept: tuple[str, ...] | None = None  # None unless the turn is enforced and narrowed.
    place: int = 0  # How many replies came before this one.
    rewrite: Rewrite = UNTOUCHED
    force: Selection | None = None
    # The conversation has been on a model that binds its thinking to the list of tools.
    bound: bool = False
    # This turn and those before it, for a next request that leaves its history with the provider.
    cues: tuple[Cue, ...] = ()
    rules: str = ""  # What the cues were worked out with.
    awaited: tuple[ToolCall, ...] = ()
    succeeded: tuple[str, ...] = ()
    sealed: bytes = b""  # See gateway/unsent.py.


encode = msgspec.msgpack.Encoder().encode
decode = msgspec.msgpack.Decoder(Entry).decode


def key_of(*parts: object) -> bytes:
    return hashlib.blake2b(encode(parts), digest_size=16).digest()
