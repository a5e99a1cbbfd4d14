"""Finds a provider's API key, for the gateway and the runtime alike."""

import os

from levers.core.providers import ProviderConfig


class NoKeyError(LookupError):
    """The message gives the remedy, and never the key."""


def find_key(provider: ProviderConfig, needed_by: str, given: str = "") -> str:
    """The given key, else the stored one, else the one in the provider's variable, if any."""
    variable, given = provider.key_variable, given or provider.stored_key
    if provider.kind == "simulator":
        return ""
    key = (given or (os.environ.get(variable, "") if variable else "")).strip()
    if not (key.isascii() and key.isprintable()):
        # An HTTP library would refuse it too, with an error that quotes it.
        source = "its `api_key`" if given else variable
        raise NoKeyError(
            f"Provider {provider.name!r} has no usable API key: {source} holds a line break "
            "or a character outside ASCII."
        )
    if key or (provider.kind == "openai-compatible" and not variable):
        return key
    remedy = (
        f"set the environment variable {variable} where {needed_by} runs"
        if variable
        else "set its `api_key_env` to a variable that holds one (in Python, `api_key`)"
    )
    raise NoKeyError(
        f"Provider {provider.name!r} has no API key: {remedy}, or enter one under Providers."
    )


def has_key(provider: ProviderConfig) -> bool:
    """Or needs none."""
    try:
        find_key(provider, "the gateway")
    except NoKeyError:
        return False
    return True
