"""The histories that Responses keeps on the provider's side."""

from collections import OrderedDict

import msgspec

from runtime.simulator.wire import Json, encode

_MOST_BYTES = 32 * 1024 * 1024


class HistoryStore:
    """Items by response or conversation id. The oldest are forgotten first."""

    def __init__(self) -> None:
        self._histories: OrderedDict[str, bytes] = OrderedDict()
        self._size = 0

    def get(self, key: str) -> list[Json] | None:
        stored = self._histories.get(key)
        return None if stored is None else msgspec.json.decode(stored, type=list[Json])

    def put(self, key: str, items: list[Json]) -> None:
        if key in self._histories:
            self._forget(key)
        self._histories[key] = stored = encode(items)
        self._size += len(key) + len(stored)
        while self._size > _MOST_BYTES:
            self._forget(next(iter(self._histories)))

    def _forget(self, key: str) -> None:
        self._size -= len(key) + len(self._histories.pop(key))
