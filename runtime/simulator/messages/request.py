"""The shape of a Messages request, and the rules on its parameters."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from runtime.simulator.errors import RequestError
from runtime.simulator.messages.headers import BINDING_CONTROLS, VERSION_WITHOUT_SAMPLING, Betas
from runtime.simulator.models import Claude
from runtime.simulator.wire import Json

_SAMPLING_FIELDS = ("temperature", "top_p", "top_k")
_BETA_FIELDS = {
    "thread": ("message-threads",),
    "mcp_servers": ("mcp-client",),
    "context_management": ("context-management", "compact"),
}


class Message(Struct):
    role: Literal["user", "assistant", "system"]
    content: str | list[Json]
    clear_at: str | None = None

    @property
    def blocks(self) -> list[Json]:
        return as_blocks(self.content)

    def holds(self, *kinds: str) -> bool:
        return any(block.get("type") in kinds for block in self.blocks)


class ToolChoice(Struct):
    type: Literal["auto", "any", "tool", "none"]
    name: str | None = None
    disable_parallel_tool_use: bool = False


class Binding(Struct):
    prefix_mismatch_behavior: Literal["error", "drop_block"] | None = None


class Thinking(Struct):
    type: Literal["enabled", "adaptive", "disabled", "between_tools"]
    budget_tokens: int = 0
    display: str | None = None
    block_binding: Binding | None = None

    @property
    def is_on(self) -> bool:
        return self.type in ("enabled", "adaptive")

    @property
    def drops_mismatches(self) -> bool:
        return self.block_binding == Binding("drop_block")


class OutputConfig(Struct):
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None


class Request(Struct):
    model: str
    messages: Annotated[list[Message], Meta(min_length=1, max_length=100_000)]
    max_tokens: Annotated[int, Meta(ge=0)] | None = None
    system: str | list[Json] | None = None
    tools: list[Json] | None = None
    tool_choice: ToolChoice | None = None
    thinking: Thinking | None = None
    output_config: OutputConfig = field(default_factory=OutputConfig)
    cache_control: Json | None = None
    stream: bool = False

    @property
    def choice(self) -> ToolChoice:
        return self.tool_choice or ToolChoice("auto")

    @property
    def forces(self) -> bool:
        return self.choice.type in ("any", "tool")

    def thinking_on(self, model: Claude) -> Thinking:
        return self.thinking or Thinking("adaptive" if model.thinks_by_default else "disabled")


def as_blocks(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def check_fields(body: Json, version: str, betas: Betas) -> None:
    for name in _SAMPLING_FIELDS:
        if version == VERSION_WITHOUT_SAMPLING and name in body:
            raise RequestError(f"{name}: not accepted under anthropic-version {version}.")
    for name, prefixes in _BETA_FIELDS.items():
        if body.get(name) is not None:
            betas.require(name, *prefixes)


def check_thinking(request: Request, model: Claude, betas: Betas) -> None:
    thinking = request.thinking_on(model)
    if thinking.type not in model.thinking_types:
        raise RequestError(
            f"thinking.type: {request.model} takes {model.thinking_types}, not {thinking.type!r}."
        )
    effort = request.output_config.effort
    if thinking.type == model.modest_effort_type and effort in ("xhigh", "max"):
        raise RequestError(f"thinking.type: {thinking.type!r} needs effort 'high' or lower.")
    if thinking.type == "enabled":
        if thinking.budget_tokens < 1024:
            raise RequestError("thinking.budget_tokens: must be at least 1024.")
        if request.max_tokens is not None and thinking.budget_tokens >= request.max_tokens:
            raise RequestError("thinking.budget_tokens: must be less than max_tokens.")
    if thinking.block_binding is not None:
        betas.require("thinking.block_binding", BINDING_CONTROLS)
        if not thinking.is_on:
            raise RequestError("thinking.block_binding: not accepted while thinking is off.")


def check_forcing(request: Request, model: Claude) -> None:
    if request.forces and not model.allows_forcing:
        raise RequestError(f"tool_choice: {request.model} does not allow forcing a tool.")
    if request.forces and request.thinking_on(model).type == "enabled":
        raise RequestError("tool_choice: a tool cannot be forced while thinking.type is 'enabled'.")
