"""What a provider must offer the runtime."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from levers.core.delivery import WHOLE, Abilities, Form
from levers.core.roles import ModelConfig
from levers.core.tools import ToolDefinition
from levers.core.usage import Usage
from runtime import background
from runtime.providers.messages import AIMessage, Message, SystemMessage, read_messages

OnText = Callable[[str], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Prompt:
    messages: Sequence[Message]
    system: str = ""
    tools: Sequence[ToolDefinition] = ()
    force: str = ""  # The tool that the reply must call.
    forbid_calls: bool = False  # The tools are listed only because the history names them.
    form: Form = WHOLE  # Deferral or a subset to allow, for a model whose `abilities` include it.
    end_user: str = ""  # A pseudonym.


@dataclass(frozen=True, slots=True)
class Route:
    """Who serves a model, as its calls are recorded and priced."""

    provider: str = "custom"
    kind: str = "custom"
    url: str = ""
    format: str = "custom"


class ProviderError(RuntimeError):
    """A model call failed. The message names the cause, and holds no key or address."""

    def __init__(self, message: str, status: int = 502, usage: Usage | None = None) -> None:
        super().__init__(message)
        self.status, self.usage = status, usage


async def _ignore(text: str) -> None:
    pass


class ChatModel(ABC):
    """One model with its settings. A custom one needs only `generate`."""

    route = Route()
    abilities = Abilities()

    @abstractmethod
    async def generate(self, prompt: Prompt, on_text: OnText) -> AIMessage:
        """Make one call, passing text to `on_text` as it arrives."""

    async def ainvoke(self, messages: object) -> AIMessage:
        given = list(read_messages(messages))
        system = "\n\n".join(m.content for m in given if isinstance(m, SystemMessage))
        history = [message for message in given if not isinstance(message, SystemMessage)]
        return await self.generate(Prompt(history, system), _ignore)

    def invoke(self, messages: object) -> AIMessage:
        return background.submit(self.ainvoke(messages)).result()


@runtime_checkable
class ModelProvider(Protocol):
    """It may also have `refusal_reason(config) -> str | None`, to say why it cannot be forced."""

    def get_chat_model(self, config: ModelConfig) -> ChatModel: ...

    def supports_forced_tool_choice(self, config: ModelConfig) -> bool: ...
