"""Follows a stream of server-sent events while its bytes are relayed."""

import re
from collections.abc import Callable

from levers.core.wire.base import Reply, WireFormat

MOST_EVENT_BYTES = 32 * 1024 * 1024  # Responses ends with the whole reply, images included.
_EVENT_ENDS = (b"\n\n", b"\n\r\n", b"\r\r")
# Spare blank lines go out at once, so that what is passed on does not depend on the chunks.
_BLANK_LINES = re.compile(rb"[\r\n]*")
_UP_TO_LAST_END = re.compile(rb".*(?:\n\r?\n|\r\r)[\r\n]*", re.DOTALL)
_ONE_EVENT = re.compile(rb"[\r\n]+|.+?(?:\n\r?\n|\r\r)[\r\n]*", re.DOTALL)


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
            # Far quicker than the pattern is, over a long line.
            last = max(self._partial.rfind(end, unsearched) for end in b"\r\n")
            whole = _UP_TO_LAST_END.match(self._partial, unsearched, last + 1)
            whole = whole or _BLANK_LINES.match(self._partial)
            chunk = self._take(whole.end() if whole else 0)
            if not chunk and len(self._partial) > MOST_EVENT_BYTES:
                return self._pass_unread()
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
        rest = self._take(len(self._partial))
        was_unread = self._reply.partly_unread
        self._read(rest + b"\n\n")
        self._reply.partly_unread = was_unread  # Half an event is a cut, not an unknown shape.
        return rest if self._reply.ended else b""

    def _take(self, count: int) -> bytes:
        taken = bytes(self._partial[:count])
        del self._partial[:count]
        return taken

    def _pass_unread(self) -> bytes:
        """Let go of an event too long to hold, but for the two bytes that may begin its end."""
        self._reply.partly_unread = True
        unread = self._take(len(self._partial) - 2)
        return b"" if self._objects_to and self._objects_to(self._reply) else unread

    def _read(self, events: bytes) -> None:
        data: list[bytes] = []
        for line in events.splitlines():
            if line.startswith(b"data:"):
                data.append(line[5:].lstrip())
            elif data and not line:
                self._wire.follow(b"\n".join(data), self._reply)
                data.clear()
