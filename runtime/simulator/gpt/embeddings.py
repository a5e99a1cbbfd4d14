"""Embeddings as hashed bags of words: texts that share words come out close together."""

import base64
import math
import struct
import zlib
from typing import Annotated, Literal

from msgspec import Meta, Struct

from runtime.simulator.answers import words
from runtime.simulator.errors import RequestError
from runtime.simulator.models import EMBEDDING_DIMENSIONS, find_model
from runtime.simulator.wire import Json, count_tokens, read


class _Request(Struct):
    model: str
    input: str | list[str | int | list[int]]
    dimensions: Annotated[int, Meta(ge=1)] | None = None
    encoding_format: Literal["float", "base64"] = "float"


def embed(body: Json) -> Json:
    request = read(body, _Request)
    most = find_model(EMBEDDING_DIMENSIONS, request.model)
    dimensions = request.dimensions or most
    if dimensions > most:
        raise RequestError(f"dimensions: {request.model} has at most {most}.", param="dimensions")
    given = request.input
    single = isinstance(given, str) or all(isinstance(part, int) for part in given)
    inputs = [given] if single else list(given)
    if not all(inputs) or len(inputs) > 2048:
        raise RequestError("input: needs 1 to 2048 texts, none of them empty.", param="input")
    tokens = sum(
        len(one) if isinstance(one, list) else count_tokens(len(str(one))) for one in inputs
    )
    vectors = [_vector(str(one), dimensions) for one in inputs]
    as_floats = request.encoding_format == "float"
    return {
        "object": "list",
        "model": request.model,
        "data": [
            {"object": "embedding", "index": at, "embedding": v if as_floats else _packed(v)}
            for at, v in enumerate(vectors)
        ],
        "usage": {"prompt_tokens": tokens, "total_tokens": tokens},
    }


def _vector(text: str, dimensions: int) -> list[float]:
    counts = [0] * dimensions
    for word in words(text) or [text]:
        counts[zlib.crc32(word.encode()) % dimensions] += 1
    length = math.hypot(*counts)
    return [count / length for count in counts]


def _packed(vector: list[float]) -> str:
    return base64.b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()
