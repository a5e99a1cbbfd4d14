"""What a script can make the simulator do."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias


@dataclass(frozen=True)
class Tokens:
    """Four counts that do not overlap; each format reports them by its own convention."""

    uncached: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0


@dataclass(frozen=True)
class Say:
    """Answer in text. A stream can be cut, or end in an error event, after some events."""

    text: str
    _: KW_ONLY
    pause: float = 0.0
    usage: Tokens | None = None
    break_after: int | None = None
    error_after: int | None = None


class Call:
    """Call these tools in parallel, listed or not. Arguments default to fit each schema."""

    def __init__(
        self,
        *tool_names: str,
        arguments: Mapping[str, Any] | None = None,
        text: str = "",
        usage: Tokens | None = None,
    ) -> None:
        self.tool_names = tool_names
        self.arguments = arguments
        self.text = text
        self.usage = usage


@dataclass(frozen=True)
class Fail:
    """Answer with the format's error body for this status."""

    status: int
    _: KW_ONLY
    retry_after: float | None = None


Step: TypeAlias = Say | Call | Fail
