"""Follows a stream of server-sent events while its bytes are relayed."""

import re
from collections.abc import Callable

from levers.core.wire.base import Reply, WireFormat

_EVENT_ENDS = (b"\n\n", b"\n\r\n", b"\r\r")
_UP_TO_LAST_END = re.compile(rb".*(?:\n\r?\n|\r\r)", re.DOTALL)
_ONE_EVENT = re.compile(rb".*?(?:\n\r?\n|\r\r)", re.DOTALL)


class StreamReader:
    def __init__(
        self, wire: WireFormat, reply: Reply, objects_to: Callable[[Reply], object] | None = None
    ) -> None:
        """`objects_to` is asked after each event, and holds that event back by saying yes."""
        self._wire, self._reply, self._objects_to = wire, reply, objects_to
        self._partial = bytearray()

    def feed(self, chunk: bytes) -> bytes:
        """Read a chunk, and return the whole events that can now be passed on.

        Half an event is held back. No client could use it, and should the provider then fail, it
        would corrupt the error event that follows.
        """
        if self._partial or not chunk.endswith(_EVENT_ENDS):
            unsearched = max(0, len(self._partial) - 2)
            self._partial += chunk
            whole = _UP_TO_LAST_END.match(self._partial, unsearched)
            end = whole.end() if whole else 0
            chunk = bytes(self._partial[:end])
            del self._partial[:end]
        if self._objects_to is None:
            self._read(chunk)
            return chunk
        passed = []
        for event in _ONE_EVENT.findall(chunk):
            self._read(event)
            if not self._objects_to(self._reply):
                passed.append(event)
        return b"".join(passed)

    def close(self) -> bytes:
        """Read what is left, and return it if it was the stream's ending without its blank line."""
        rest = bytes(self._partial)
        self._partial.clear()
        was_unread = self._reply.partly_unread
        self._read(rest + b"\n\n")
        self._reply.partly_unread = was_unread  # Half an event is a cut, not an unknown shape.
        return rest if self._reply.ended else b""

    def _read(self, events: bytes) -> None:
        data: list[bytes] = []
        for line in events.splitlines():
            if line.startswith(b"data:"):
                data.append(line[5:].lstrip())
            elif data and not line:
                self._wire.follow(b"\n".join(data), self._reply)
                data.clear()
