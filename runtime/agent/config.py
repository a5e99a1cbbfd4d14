"""What a program gives the agent: a configuration of its own, and whose turn it is."""

from pydantic import Field, InstanceOf

from levers.core.composition import AgentSettings, Composition, LeverSettings
from levers.core.fields import Identifier, Slug
from levers.core.roles import ModelConfig
from levers.core.routing import DomainTemplate
from levers.core.validation import Schema


class AgentConfig(AgentSettings):
    model: ModelConfig = ModelConfig(model_name="claude-sonnet-4-6")


class FrameworkConfig(LeverSettings):
    """A composition for an agent that has no stored tenant."""

    tenant: Slug = "default"  # What its events and logs call it.
    agent: AgentConfig = AgentConfig()
    domain: InstanceOf[DomainTemplate] = Field(default_factory=DomainTemplate)

    def composition(self) -> Composition:
        """It holds the very `ModelConfig` objects that were given."""
        levers = {name: getattr(self, name) for name in LeverSettings.model_fields}
        own = {"slug": self.tenant, "tool_trigger_keywords": self.domain.tool_trigger_keywords}
        return Composition.parse(levers | dict(self.agent) | own)


class RunScope(Schema):
    """Memory and conversations are kept apart by `end_user`."""

    end_user: Identifier = ""
    conversation_id: Identifier = ""  # Empty starts a new one, and so does an id not yet used.
