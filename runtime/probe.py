"""Tries a provider's address and key, with a request that costs nothing."""

import asyncio

import aiohttp
import msgspec

from levers.core.providers import ProviderConfig
from runtime.gateway.errors import GatewayError
from runtime.gateway.providers import credentials
from runtime.gateway.upstream import Upstreams, failure

_SECONDS = 10
_MOST_BYTES = 5_000_000


class _Models(msgspec.Struct):
    data: list[msgspec.Raw]


async def probe(provider: ProviderConfig) -> tuple[bool, str]:
    """Whether it works, and a sentence that says why. The provider's own words may quote a key."""
    try:
        async with asyncio.timeout(_SECONDS):
            status, body = await _list_models(provider)
    except GatewayError as error:
        return False, error.message
    except (aiohttp.ClientError, TimeoutError) as error:
        return False, f"{failure(provider, error).message} Check its base URL."
    if status in (401, 403):
        return False, f"{provider.name} refused the key (HTTP {status})."
    if status != 200:
        return False, f"{provider.api_root}/models answered HTTP {status}. Check the base URL."
    try:
        msgspec.json.decode(body, type=_Models)
    except (msgspec.DecodeError, UnicodeError):
        return False, f"{provider.api_root}/models gave no list of models. Check the base URL."
    return True, f"The connection to {provider.name} works."


async def _list_models(provider: ProviderConfig) -> tuple[int, bytes]:
    headers, upstreams, body = credentials(provider), Upstreams(), b""
    if provider.kind == "anthropic":
        headers.append(("anthropic-version", "2023-06-01"))
    try:
        answer = await upstreams.send(provider, "GET", "/models", headers, b"")
        async for chunk in answer.chunks:
            if len(body := body + chunk) > _MOST_BYTES:
                break
        return answer.status, body
    finally:
        await upstreams.close()
