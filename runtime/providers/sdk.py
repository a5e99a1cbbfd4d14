"""What the providers that are built on the official SDKs have in common."""

import os
from collections.abc import Callable, Mapping
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any, ClassVar

import httpx2

from levers.core import profiles as model_profiles
from levers.core.delivery import WHOLE, abilities_of
from levers.core.profiles import ModelProfile, Unforceable
from levers.core.providers import ProviderConfig, ProviderKind
from levers.core.roles import ModelConfig
from levers.core.wire.writing import write
from runtime.keys import NoKeyError, find_key
from runtime.providers.base import ChatModel, OnText, Prompt, ProviderError, Route
from runtime.providers.clients import Connection, stream_events
from runtime.providers.failures import FAILURES, explain
from runtime.providers.messages import AIMessage
from runtime.providers.reading import Reader
from runtime.providers.rendering import encode

Profiles = Mapping[str, ModelProfile]
NO_PROFILES: Profiles = {}


@dataclass(frozen=True, slots=True)
class Api:
    path: str
    write_request: Callable[[Prompt, ModelConfig, str], dict[str, Any]]  # The last is the origin.
    reader: type[Reader]


@dataclass(frozen=True, slots=True)
class Endpoint:
    provider: ProviderConfig
    api_key: str = field(default="", repr=False)
    trusts_environment: bool = False  # Whether the vendor's own variables are meant for it.
    max_retries: int = 2
    transport: httpx2.AsyncBaseTransport | None = None

    def connection(self, vendor: str) -> Connection:
        try:
            key = find_key(self.provider, "the agent", self.api_key)
        except NoKeyError as error:
            raise ProviderError(str(error), 503) from None
        root = self.provider.api_root
        return Connection(
            vendor, root, key, self.trusts_environment, self.max_retries, self.transport
        )


class SdkModel(ChatModel):
    def __init__(
        self, api: Api, endpoint: Endpoint, config: ModelConfig, profiles: Profiles
    ) -> None:
        self._api, self._endpoint, self.config = api, endpoint, config
        provider, wire = endpoint.provider, api.reader.wire
        self._origin = f"{wire.name} {provider.api_root}"
        url = "" if provider.kind == "simulator" else provider.base_url
        self.route = Route(provider.name, provider.kind, url, wire.name)
        self.abilities = abilities_of([config.model_name], wire.name, provider.kind, profiles)

    async def generate(self, prompt: Prompt, on_text: OnText) -> AIMessage:
        body = encode(self._api.write_request(prompt, self.config, self._origin))
        reader, beta = self._api.reader(prompt.messages), ""
        if prompt.form != WHOLE:  # Written by the gateway's own code.
            delivery = write(reader.wire.read_request(body), prompt.form)
            body, beta = delivery.body, delivery.beta
        connection = self._endpoint.connection(reader.wire.vendor)
        async with aclosing(stream_events(connection, self._api.path, body, beta)) as events:
            while True:
                # `on_text` stays outside, so that its own errors are not blamed on the provider.
                try:
                    if (data := await anext(events, None)) is None:
                        return reader.finish(self._origin, self.config.model_name)
                    text = reader.feed(data)
                except FAILURES as error:
                    name, usage = self.route.provider, reader.reply.usage
                    raise explain(error, name, connection, usage) from None
                if text:
                    await on_text(text)


class ProfiledProvider:
    """Answers questions about forcing from the table of models."""

    def __init__(self, profiles: Profiles) -> None:
        self.profiles = profiles

    def why_unforceable(self, config: ModelConfig) -> Unforceable | None:
        return model_profiles.why_unforceable(
            config.model_name, self.profiles, thinking_enabled=config.thinking_enabled
        )

    def supports_forced_tool_choice(self, config: ModelConfig) -> bool:
        return self.why_unforceable(config) is None

    def refusal_reason(self, config: ModelConfig) -> str | None:
        why = self.why_unforceable(config)
        return why.reason if why else None


class SdkProvider(ProfiledProvider):
    api: ClassVar[Api]
    kind: ClassVar[ProviderKind]
    url_variable: ClassVar[str] = ""

    def __init__(
        self,
        *,
        api_key: str | None = None,
        api_key_env: str = "",
        base_url: str | None = None,
        name: str | None = None,
        profiles: Profiles = NO_PROFILES,
        max_retries: int = 2,
        transport: httpx2.AsyncBaseTransport | None = None,
        stored: ProviderConfig | None = None,
    ) -> None:
        """`stored` gives the name, address and variable, and is used just as the gateway would."""
        super().__init__(profiles)
        provider = stored or self._describe(name or self.kind, base_url or "", api_key_env)
        trusts_environment = not (stored or base_url)
        self._endpoint = Endpoint(
            provider, api_key or "", trusts_environment, max_retries, transport
        )

    def get_chat_model(self, config: ModelConfig) -> ChatModel:
        return SdkModel(self.api, self._endpoint, config, self.profiles)

    def _describe(self, name: str, base_url: str, api_key_env: str) -> ProviderConfig:
        given = ProviderConfig(
            name=name, kind=self.kind, base_url=base_url, api_key_env=api_key_env
        )
        if not base_url and (url := os.environ.get(self.url_variable)):
            # As in the SDKs, the vendor's key goes to the address in the vendor's own variable.
            return self._describe(name, url, given.key_variable)
        return given
