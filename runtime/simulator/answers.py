"""What the simulated model says or calls, whatever the format."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import msgspec

from runtime.simulator.arguments import fill_arguments
from runtime.simulator.errors import RequestError
from runtime.simulator.steps import Call, Say
from runtime.simulator.wire import Json, count_tokens, encode

_TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_WORD = re.compile(r"[^\W_]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_APPENDED = re.compile(r"<\w+>\n")  # Where a harness adds its own context to a message.
_FILLER = frozenset(
    _WORD.findall(
        "a about all an and any are as at be by can could do does for from get has have how i if "
        "in is it its me my of on one or our please s that the their them there this to us use "
        "was we what when which will with would you your"
    )
)


class Tool(msgspec.Struct):
    name: str
    description: str = ""
    schema: Json = {}
    free_text: bool = False
    namespace: str | None = None


@dataclass(frozen=True)
class Turn:
    """The request as the model sees it."""

    user_text: str
    after_results: bool
    declared: Sequence[Tool]
    callable: Sequence[Tool]
    must_call: bool


@dataclass(frozen=True)
class ToolCall:
    tool: Tool
    arguments: Json

    @property
    def arguments_text(self) -> str:
        if self.tool.free_text and not self.arguments:
            return "simulated input"
        return encode(self.arguments).decode()


@dataclass(frozen=True)
class Answer:
    text: str = ""
    calls: Sequence[ToolCall] = ()

    @property
    def tokens(self) -> int:
        calls = sum(len(call.tool.name) + len(call.arguments_text) for call in self.calls)
        return count_tokens(len(self.text) + calls)


def check_tool_names(names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if not _TOOL_NAME.fullmatch(name):
            raise RequestError(f"tools: the name {name!r} does not match {_TOOL_NAME.pattern}.")
        if name in seen:
            raise RequestError(f"tools: names must be unique, but {name!r} appears twice.")
        seen.add(name)


def choose_step(turn: Turn) -> Say | Call:
    if turn.after_results and not turn.must_call:
        return Say("This is a simulated answer, given after the tool results.")
    asked = frozenset(words(_APPENDED.split(turn.user_text, 1)[0] or turn.user_text))
    best = max(turn.callable, key=lambda tool: _overlap(asked, tool), default=None)
    if best and (turn.must_call or _overlap(asked, best)):
        return Call(best.name)
    return Say("This is a simulated answer, given without a tool.")


def perform(step: Say | Call, turn: Turn) -> Answer:
    if isinstance(step, Say):
        return Answer(step.text)
    # Two namespaces may share a name, so the callable one comes last and wins.
    known = {tool.name: tool for tool in (*turn.declared, *turn.callable)}
    tools = [known.get(name) or Tool(name) for name in step.tool_names]
    return Answer(step.text, [_call(tool, step.arguments) for tool in tools])


def words(text: str) -> list[str]:
    found = _WORD.findall(_CAMEL_HUMP.sub(" ", text).casefold())
    return [word.removesuffix("s") for word in found if word not in _FILLER]


def _call(tool: Tool, arguments: Mapping[str, object] | None) -> ToolCall:
    return ToolCall(tool, fill_arguments(tool.schema) if arguments is None else dict(arguments))


def _overlap(asked: frozenset[str], tool: Tool) -> int:
    # The cut keeps the memo small whatever callers send.
    described = _word_set(tool.description[:1000])
    return 2 * len(asked & _word_set(tool.name)) + len(asked & described)


@lru_cache(maxsize=2048)
def _word_set(text: str) -> frozenset[str]:
    return frozenset(words(text))
