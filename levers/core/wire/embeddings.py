"""OpenAI Embeddings. No lever applies, but the calls are billed. Usage is reported as on Chat."""

import msgspec
from msgspec import Struct

from levers.core.wire.base import Request
from levers.core.wire.chat import Chat
from levers.core.wire.decoding import as_name, decode
from levers.core.wire.tool_list import NO_TOOLS


class _Request(Struct):
    model: str


_REQUEST = msgspec.json.Decoder(_Request)


class Embeddings(Chat):
    name = "embeddings"

    def read_request(self, body: bytes) -> Request:
        return Request(self, body, as_name(decode(_REQUEST, body).model), [], NO_TOOLS)


EMBEDDINGS = Embeddings()
