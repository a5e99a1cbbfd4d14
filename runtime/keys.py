"""Finds a provider's API key, and hides it, for the gateway and the runtime alike."""

import json
import os
import re
from urllib.parse import quote

from levers.core.providers import ProviderConfig

HIDDEN = "[hidden]"
_SHORTEST_SECRET = 8  # A shorter key is a placeholder, and hiding it would garble the message.
# As in `sk-ab****yz`. Starting inside an escape such as `\n` would break the JSON around it.
_STARRED_KEY = re.compile(r"(?:(?<![\w\\-])|(?<=\\[nrt]))[\w-]+\*{4,}[\w-]*", re.ASCII)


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


def without_key(text: str, key: str) -> str:
    """A provider's error may quote the key, whole or starred. JSON stays valid."""
    if len(key) >= _SHORTEST_SECRET:
        escaped = json.dumps(key)[1:-1]
        for spelling in (escaped.replace("/", r"\/"), escaped, key, quote(key, safe="")):
            text = text.replace(spelling, HIDDEN)
    return _STARRED_KEY.sub(HIDDEN, text)
