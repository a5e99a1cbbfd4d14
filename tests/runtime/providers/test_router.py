import pytest

from levers.core.profiles import ModelProfile
from levers.core.roles import ModelConfig
from runtime.providers.anthropic import AnthropicProvider
from runtime.providers.base import ModelProvider
from runtime.providers.openai import OpenAIProvider
from runtime.providers.router import MultiProviderRouter, why_not_forced

LUNA = ModelConfig(model_name="gpt-6-luna")
THINKING = ModelConfig(
    model_name="claude-opus-4-6", thinking={"type": "enabled", "budget_tokens": 4096}
)


class InHouse:
    def get_chat_model(self, config):
        return self, config

    def supports_forced_tool_choice(self, config):
        return False


def test_the_longest_prefix_gets_the_very_same_config():
    default, short, long = InHouse(), InHouse(), InHouse()
    router = MultiProviderRouter(default, {"gpt-6": long, "gpt-": short})
    provider, config = router.get_chat_model(LUNA)
    assert provider is long
    assert config is LUNA
    assert router.provider_for(THINKING) is default


def test_routers_nest():
    claude, gpt = AnthropicProvider(), OpenAIProvider()
    router = MultiProviderRouter(MultiProviderRouter(claude, {"gpt-": gpt}))
    assert isinstance(router, ModelProvider)
    assert router.provider_for(LUNA) is gpt
    assert why_not_forced(router, LUNA) is None
    assert why_not_forced(router, THINKING) == claude.why_unforceable(THINKING)


def test_a_non_provider_is_refused():
    with pytest.raises(TypeError, match=r"The route 'gpt-' must be a model provider.* not str"):
        MultiProviderRouter(InHouse(), {"gpt-": "openai"})
    with pytest.raises(TypeError, match="is the class AnthropicProvider"):
        MultiProviderRouter(AnthropicProvider)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (THINKING, "thinking"),
        (ModelConfig(model_name="claude-opus-5-6"), "model_never"),
        (ModelConfig(model_name="in-house"), "unknown_model"),
    ],
)
def test_a_built_in_provider_gives_its_cause(config, cause):
    provider = AnthropicProvider()
    assert why_not_forced(provider, config) == (cause, provider.refusal_reason(config))
    assert config.model_name in provider.refusal_reason(config)


def test_an_added_profile_allows_forcing():
    provider = OpenAIProvider(profiles={"in-house": ModelProfile(forcing="always")})
    config = ModelConfig(model_name="in-house")
    assert provider.supports_forced_tool_choice(config)
    assert provider.refusal_reason(config) is None


def test_a_provider_with_no_reason_gets_a_general_one():
    reason = "InHouse does not support a forced tool_choice for gpt-6-luna."
    assert why_not_forced(MultiProviderRouter(InHouse()), LUNA) == ("provider", reason)


def test_a_subclass_has_the_last_word():
    class Careful(AnthropicProvider):
        def supports_forced_tool_choice(self, config):
            return False

        def refusal_reason(self, config):
            return "Not here."

    router = MultiProviderRouter(Careful())
    assert why_not_forced(router, THINKING) == ("thinking", "Not here.")
    assert why_not_forced(router, LUNA) == ("provider", "Not here.")
