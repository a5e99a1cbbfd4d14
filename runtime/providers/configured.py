"""Turns a stored provider into one that the runtime can call."""

from levers.core.providers import ProviderConfig
from runtime.providers.anthropic import AnthropicProvider
from runtime.providers.base import ModelProvider
from runtime.providers.compatible import OpenAICompatibleProvider
from runtime.providers.openai import OpenAIProvider
from runtime.providers.sdk import Profiles
from runtime.providers.simulated import SimulatorProvider

_BY_KIND = {
    provider.kind: provider
    for provider in (AnthropicProvider, OpenAIProvider, OpenAICompatibleProvider)
}


def provider_from(config: ProviderConfig, profiles: Profiles) -> ModelProvider:
    """Its key is looked up at each call, so a missing one fails only the calls that need it."""
    if config.kind == "simulator":
        return SimulatorProvider(name=config.name, profiles=profiles)
    return _BY_KIND[config.kind](stored=config, profiles=profiles)
