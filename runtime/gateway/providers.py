"""Whether a provider can take a call, and the credentials that it needs."""

import os

from levers.core.providers import ProviderConfig
from levers.core.wire import WireFormat
from runtime.gateway.errors import GatewayError


def check_route(provider: ProviderConfig, wire: WireFormat) -> None:
    if provider.kind in ("anthropic", "openai") and provider.kind != wire.vendor:
        raise GatewayError(
            400,
            f"This tenant sends the call to provider {provider.name!r}, which speaks the "
            f"{provider.kind} API, and the gateway does not translate between APIs. Add the "
            "model to the tenant's `routes`, or change its `default_provider`.",
        )


def credentials(provider: ProviderConfig) -> list[tuple[str, str]]:
    variable = provider.key_variable
    if provider.kind == "simulator" or (provider.kind == "openai-compatible" and not variable):
        return []
    key = os.environ.get(variable, "").strip() if variable else ""
    if not key:
        remedy = (
            f"set the environment variable {variable} where the gateway runs"
            if variable
            else "set its `api_key_env` to the environment variable that holds one"
        )
        raise GatewayError(503, f"Provider {provider.name!r} has no API key: {remedy}.")
    if provider.kind == "anthropic":
        return [("x-api-key", key)]
    return [("authorization", f"Bearer {key}")]
