"""One walk over a Messages request in prompt order: tools, system, messages."""

from itertools import pairwise
from typing import Literal

from msgspec import Struct

from runtime.simulator.cache import FIVE_MINUTES, ONE_HOUR, Breakpoint, Prompt
from runtime.simulator.errors import RequestError
from runtime.simulator.messages.request import Request, as_blocks
from runtime.simulator.messages.signatures import Signer
from runtime.simulator.messages.toolbox import Toolbox
from runtime.simulator.models import Claude, undated
from runtime.simulator.wire import Json, canonical, read

_MOST_BREAKPOINTS = 4


class _Marker(Struct):
    type: Literal["ephemeral"]
    ttl: Literal["5m", "1h"] = "5m"


class Rendering:
    """The prompt the model would read, with its cache breakpoints and its thinking checked."""

    def __init__(self, request: Request, model: Claude, toolbox: Toolbox) -> None:
        thinking = request.thinking_on(model)
        self.prompt = Prompt(undated(request.model))
        self.breakpoints: list[Breakpoint] = []
        self.signer = Signer(
            checks_prefix=model.checks_prefix, drops_mismatches=thinking.drops_mismatches
        )
        self._last_cacheable: int | None = None

        if request.tools:
            self.prompt.add_hidden("tools", model.tool_prompt)
        for definition in toolbox.upfront:
            self._add("tool", definition)
        for block in as_blocks(request.system or []):
            self._add("instructions", block)
        # These settings sit after the system prompt, so changing one loses only the messages.
        self.prompt.add_hidden(
            [request.choice, thinking.type, thinking.budget_tokens, request.output_config],
            model.forced_tool_prompt - model.tool_prompt if request.forces else 0,
        )
        for index, message in enumerate(request.messages):
            for position, block in enumerate(message.blocks):
                path = f"messages.{index}.content.{position}"
                if block["type"] in ("thinking", "redacted_thinking"):
                    self._add_thinking(block, path)
                else:
                    self._add(message.role, block, toolbox.follow(block, path))
        self._add_top_level_breakpoint(request.cache_control)
        self._check_breakpoints()

    def _add(self, role: str, block: Json, loaded: list[Json] | None = None) -> None:
        self._last_cacheable = len(self.prompt.prefixes)
        rendered = role.encode() + canonical(self._strip(block))
        for definition in loaded or ():
            rendered += canonical(self._strip(definition))
        self.prompt.add(rendered)
        self.signer.cover(rendered)

    def _add_thinking(self, block: Json, path: str) -> None:
        if block.get("cache_control") is not None:
            raise RequestError(f"{path}: a thinking block cannot have cache_control.")
        if self.signer.admit(block, path):
            self.prompt.add(canonical(block), size=len(block.get("thinking", "")))

    def _strip(self, block: Json) -> Json:
        """Note the block's breakpoints, and leave out all that the model does not read."""
        kept = {key: value for key, value in block.items() if value is not None}
        kept.pop("defer_loading", None)
        if isinstance(parts := kept.get("content"), list):
            kept["content"] = [self._strip(p) if isinstance(p, dict) else p for p in parts]
        if (marker := kept.pop("cache_control", None)) is not None:
            self.breakpoints.append(Breakpoint(len(self.prompt.prefixes), _ttl(marker)))
        return kept

    def _add_top_level_breakpoint(self, marker: Json | None) -> None:
        if marker is None or self._last_cacheable is None:
            return
        added = Breakpoint(self._last_cacheable, _ttl(marker))
        if any(block == added.block and ttl != added.ttl for block, ttl in self.breakpoints):
            raise RequestError("cache_control: the final block already has a different ttl.")
        self.breakpoints.append(added)

    def _check_breakpoints(self) -> None:
        if (count := len(self.breakpoints)) > _MOST_BREAKPOINTS:
            raise RequestError(f"cache_control: at most 4 breakpoints, but found {count}.")
        if any(earlier.ttl < later.ttl for earlier, later in pairwise(self.breakpoints)):
            raise RequestError("cache_control: a ttl of 1h cannot come after one of 5m.")


def _ttl(marker: object) -> int:
    return ONE_HOUR if read(marker, _Marker, "cache_control").ttl == "1h" else FIVE_MINUTES
