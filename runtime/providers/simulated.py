"""The real providers, run against the simulator in this process."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass

import httpx2

from levers.core.providers import ProviderConfig
from levers.core.roles import ModelConfig
from runtime.providers.anthropic import AnthropicProvider
from runtime.providers.base import ChatModel
from runtime.providers.openai import OpenAIProvider
from runtime.providers.sdk import NO_PROFILES, Endpoint, ProfiledProvider, Profiles, SdkModel
from runtime.simulator import SimulatedReply, Simulator

_SHARED = Simulator()
_ADDRESS = "http://simulator.invalid"


@dataclass(frozen=True)  # Equal transports share an SDK client.
class SimulatorTransport(httpx2.AsyncBaseTransport):
    simulator: Simulator

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        body = await request.aread()
        headers = dict(request.headers)
        reply = self.simulator.respond(request.method, request.url.path, headers, body)
        return httpx2.Response(reply.status, headers=reply.headers, content=_chunks(reply))


async def _chunks(reply: SimulatedReply) -> AsyncIterator[bytes]:
    for index, chunk in enumerate(reply.chunks):
        if index and reply.pause:
            await asyncio.sleep(reply.pause)
        yield chunk
    if reply.drops:
        raise httpx2.RemoteProtocolError("The simulator dropped the connection.")


class SimulatorProvider(ProfiledProvider):
    """Needs no key. Claude's models are called through Messages, and others through Responses."""

    def __init__(
        self,
        simulator: Simulator | None = None,
        name: str = "simulator",
        profiles: Profiles = NO_PROFILES,
    ) -> None:
        super().__init__(profiles)
        self.simulator = simulator or _SHARED
        provider = ProviderConfig(name=name, kind="simulator", base_url=_ADDRESS)
        self._endpoint = Endpoint(provider, transport=SimulatorTransport(self.simulator))

    def get_chat_model(self, config: ModelConfig) -> ChatModel:
        is_claude = config.model_name.startswith("claude")
        api = AnthropicProvider.api if is_claude else OpenAIProvider.api
        return SdkModel(api, self._endpoint, config, self.profiles)
