"""Whether a provider can take a call, and the credentials that it needs."""

from levers.core.providers import ProviderConfig
from levers.core.wire import WireFormat
from runtime.gateway.errors import GatewayError
from runtime.keys import NoKeyError, find_key


def check_route(provider: ProviderConfig, wire: WireFormat) -> None:
    if provider.kind in ("anthropic", "openai") and provider.kind != wire.vendor:
        raise GatewayError(
            400,
            f"This tenant sends the call to provider {provider.name!r}, which speaks the "
            f"{provider.kind} API, and the gateway does not translate between APIs. Add the "
            "model to the tenant's `routes`, or change its `default_provider`.",
        )


def credentials(provider: ProviderConfig) -> list[tuple[str, str]]:
    try:
        key = find_key(provider, "the gateway")
    except NoKeyError as error:
        raise GatewayError(503, str(error)) from None
    if not key:
        return []
    if provider.kind == "anthropic":
        return [("x-api-key", key)]
    return [("authorization", f"Bearer {key}")]
