"""Kombu's file transport, whose worker would crash on a message that is still being written."""

import time
import uuid
from pathlib import Path
from typing import Any

from kombu.transport import filesystem
from kombu.utils.json import dumps


class Channel(filesystem.Channel):
    def _put(self, queue: str, payload: Any, **kwargs: Any) -> None:  # type: ignore[override]
        # The worker takes the names that end in the queue's, in order.
        partial = Path(self.data_folder_out, f"{time.time_ns()}_{uuid.uuid4()}.partial")
        partial.write_text(dumps(payload))
        partial.rename(partial.with_suffix(f".{queue}.msg"))


class Transport(filesystem.Transport):
    Channel = Channel
