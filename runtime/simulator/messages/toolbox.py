"""Which tools a Messages request declares, and which the model can see at each point."""

from msgspec import Struct

from runtime.simulator.answers import Tool, check_tool_names
from runtime.simulator.errors import RequestError
from runtime.simulator.messages.headers import INLINE_TOOLS, Betas
from runtime.simulator.messages.request import Request
from runtime.simulator.wire import Json, read


class _Entry(Struct):
    type: str | None = None
    name: str | None = None
    description: str | None = None
    input_schema: Json | None = None
    defer_loading: bool | None = None
    cache_control: Json | None = None
    mcp_server_name: str | None = None

    @property
    def is_own(self) -> bool:
        return self.type in (None, "custom")


class _Target(Struct):
    type: str
    name: str = ""
    server_name: str = ""
    definition: Json = {}


class Toolbox:
    def __init__(self, definitions: list[Json], betas: Betas) -> None:
        self._betas = betas
        self._entries: list[_Entry] = []
        self._provided: set[str] = set()
        self._unloaded: dict[str, Json] = {}
        self._available: set[str] = set()
        self.declared: dict[str, Tool] = {}
        self.upfront: list[Json] = []
        for index, definition in enumerate(definitions):
            entry = self._declare(definition, f"tools.{index}")
            if entry.defer_loading:
                self._unloaded[entry.name or ""] = definition
            else:
                self.upfront.append(definition)
                self._available.add(entry.name or "")
        check_tool_names(entry.name for entry in self._entries if entry.name is not None)
        if definitions and not self.upfront:
            raise RequestError("tools: at least one tool must not be deferred.")

    def follow(self, block: Json, path: str) -> list[Json]:
        """Apply one block of the history; return the definitions it brings into the prompt."""
        match block:
            case {"type": "tool_use"}:
                self._check_past_call(block, path)
            case {"type": "tool_addition" | "tool_removal" as kind}:
                target = read(block.get("tool"), _Target, f"{path}.tool")
                return self._change(target, path, adding=kind == "tool_addition")
            case {"content": list(parts) | {"tool_references": list(parts)}}:
                return [
                    definition
                    for part in parts
                    if isinstance(part, dict) and part.get("type") == "tool_reference"
                    for definition in self._load(read(part.get("tool_name"), str, path), path)
                ]
        return []

    def callable_under(self, request: Request) -> list[Tool]:
        choice = request.choice
        if request.tool_choice and not self._entries:
            raise RequestError("tool_choice: only accepted together with tools.")
        if choice.type == "tool":
            if choice.name not in self.declared:
                raise RequestError(f"tool_choice: {choice.name!r} is not in tools.")
            if choice.name not in self._available:
                raise RequestError(f"tool_choice: {choice.name!r} is deferred or removed.")
            return [self.declared[choice.name]]
        if choice.type == "any" and not self._available:
            raise RequestError("tool_choice: 'any' needs a tool, but all are deferred or removed.")
        if choice.type == "none":
            return []
        usable = self._available - self._provided
        return [tool for name, tool in self.declared.items() if name in usable]

    def _declare(self, definition: Json, path: str) -> _Entry:
        entry = read(definition, _Entry, path)
        if entry.is_own and (entry.name is None or entry.input_schema is None):
            raise RequestError(f"{path}: a tool needs a name and an input_schema.")
        if entry.defer_loading and entry.cache_control is not None:
            raise RequestError(f"{path}: a deferred tool cannot have cache_control.")
        self._entries.append(entry)
        if name := entry.name:
            self.declared[name] = Tool(name, entry.description or "", entry.input_schema or {})
            if not entry.is_own:
                self._provided.add(name)
        return entry

    def _check_past_call(self, block: Json, path: str) -> None:
        name = read(block.get("name"), str, f"{path}.name")
        read(block.get("input"), dict, f"{path}.input")
        if not self._entries:
            raise RequestError(f"{path}: the history has tool blocks, so tools must be given.")
        if name not in self.declared and not block.get("toolset_name"):
            raise RequestError(f"{path}: the history calls {name!r}, which is not in tools.")

    def _change(self, target: _Target, path: str, *, adding: bool) -> list[Json]:
        if target.type == "tool_reference":
            if adding:
                return self._load(target.name, path)
            self._resolve(target.name, path)
            self._available.discard(target.name)
        elif target.type == "tool_definition" and adding:
            self._betas.require(f"{path}.tool", INLINE_TOOLS)
            # The definition sits in the block itself, so the prompt has it already.
            name = self._declare(target.definition, f"{path}.tool.definition").name
            if name is not None:
                check_tool_names([name])
                self._available.add(name)
        elif target.type in ("mcp_tool_reference", "mcp_toolset_reference"):
            if all(entry.mcp_server_name != target.server_name for entry in self._entries):
                raise _unresolved(target.server_name, path)
        else:
            raise RequestError(f"{path}.tool.type: {target.type!r} is not accepted here.")
        return []

    def _load(self, name: str, path: str) -> list[Json]:
        self._resolve(name, path)
        self._available.add(name)
        return [self._unloaded.pop(name)] if name in self._unloaded else []

    def _resolve(self, name: str, path: str) -> None:
        if name not in self.declared:
            raise _unresolved(name, path)


def _unresolved(name: str, path: str) -> RequestError:
    return RequestError(
        f"{path}: refers to {name!r}, which is not in tools.", code="tool_reference_unresolved"
    )
