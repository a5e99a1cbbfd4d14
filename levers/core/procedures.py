"""Rules on the order of tool calls, and the gate that holds a call to them."""

import operator
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from pydantic import AfterValidator

from levers.core.fields import Line, Name
from levers.core.validation import Schema

State = Mapping[str, Any]

_BARE_ID = re.compile(r"[A-Za-z0-9_-]+(?:\.[A-Za-z0-9_-]+)*")
_PREDICATE = re.compile(r"([\w.-]+)\s*(?:(==|!=|<=|>=|<|>|(?<=\s)in(?=[\s\[]))\s*(.+))?", re.DOTALL)
_COMPARISONS: Mapping[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "in": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Predicate(NamedTuple):
    """`plan == "pro"`, `order.total > 100`, `region in ["eu", "uk"]`, or `verified` alone."""

    key: str
    comparison: str
    value: Any

    @classmethod
    def parse(cls, text: str) -> "Predicate":
        parts = _PREDICATE.fullmatch(text)
        if parts is None:
            raise ValueError(f'{text!r} must be a key, or a comparison such as plan == "pro"')
        key, comparison, written = parts.groups()
        try:
            value = msgspec.json.decode(written or "true")
        except msgspec.DecodeError:
            raise ValueError(
                f'{text!r} must end in a JSON value, such as "text" in double quotes, 100 or true'
            ) from None
        if (comparison == "in") != isinstance(value, list) or _kind(value) is None:
            raise ValueError(f"{text!r}: `in` takes a list, and the others text, a number or true")
        return cls(key, comparison or "==", value)

    def holds(self, state: State) -> bool | None:
        """None if the value is missing, or is of another type: "150" is not compared with 100."""
        found: Any = state
        for part in (self.key,) if self.key in state else self.key.split("."):
            found = found.get(part) if isinstance(found, Mapping) else None
        options = self.value if self.comparison == "in" else [self.value]
        comparable = [option for option in options if _kind(option) is _kind(found)]
        if _kind(found) is None or not comparable:
            return None
        compare = _COMPARISONS[self.comparison]
        return any(compare(found, option) for option in comparable)


def _kind(value: object) -> type | None:
    if value != value:  # NaN is neither over nor under any limit.
        return None
    kinds: dict[type, type] = {bool: bool, int: float, float: float, str: str, list: list}
    return next((kind for base, kind in kinds.items() if isinstance(value, base)), None)


def _check_predicate(text: str) -> str:
    Predicate.parse(text)
    return text


def _check_precondition(text: str) -> str:
    """As prose it would go unchecked, which is not what anyone means by these."""
    names = [name for name in re.split(r"[\s,;&+`'\"()]+", text) if name not in ("", "and")]
    is_list = all(_BARE_ID.fullmatch(name) for name in names) and (
        len(names) == 1 or all("_" in name for name in names)
    )
    if is_list and names != [text]:
        raise ValueError(f"{text!r} would count as prose; give each tool's bare name by itself")
    return text


Predicates = list[Annotated[Line, AfterValidator(_check_predicate)]]


class Procedure(Schema):
    id: Name
    action_tool: Name
    # A tool's name, or a sentence for the model to read.
    preconditions: list[Annotated[Line, AfterValidator(_check_precondition)]] = []
    applies_when: Predicates = []
    requires: Predicates = []

    @property
    def prerequisites(self) -> list[str]:
        return [text for text in self.preconditions if _BARE_ID.fullmatch(text)]

    @property
    def prose(self) -> list[str]:
        return [text for text in self.preconditions if not _BARE_ID.fullmatch(text)]

    def applies(self, state: State) -> bool:
        """It does unless the state shows otherwise."""
        return all(Predicate.parse(text).holds(state) is not False for text in self.applies_when)


def prerequisites_by_tool(procedures: Iterable[Procedure]) -> dict[str, list[str]]:
    graph: dict[str, list[str]] = {}
    for procedure in procedures:
        graph.setdefault(procedure.action_tool, []).extend(procedure.prerequisites)
    return graph


def waived_procedures(procedures: Iterable[Procedure], state: State) -> tuple[str, ...]:
    return tuple(procedure.id for procedure in procedures if not procedure.applies(state))


def check_procedures(procedures: list[Procedure]) -> list[Procedure]:
    for name, count in Counter(procedure.id for procedure in procedures).items():
        if count > 1:
            raise ValueError(f"the id {name!r} is used {count} times")
    try:
        TopologicalSorter(prerequisites_by_tool(procedures)).prepare()
    except CycleError as error:
        cycle = " needs ".join(reversed(error.args[1]))
        raise ValueError(f"the prerequisites form a cycle, so none could run: {cycle}") from None
    return procedures


class Block(NamedTuple):
    """Why a call to `tool` may not go ahead."""

    cause: Literal["unmet_precondition", "state_missing", "state_false"]
    procedure_id: str
    tool: str
    reason: str


def blocked_tools(
    procedures: Sequence[Procedure], succeeded: Set[str], state: State
) -> dict[str, Block]:
    """The gate: the tools that may not be called now, each with its first obstacle."""
    blocks: dict[str, Block] = {}
    for procedure in procedures:
        if procedure.applies(state):
            for block in _blocks(procedure, succeeded, state):
                blocks.setdefault(block.tool, block)
    return blocks


def _blocks(procedure: Procedure, succeeded: Set[str], state: State) -> Iterator[Block]:
    name, tool = procedure.id, procedure.action_tool
    for needed in procedure.prerequisites:
        if needed not in succeeded:
            reason = f"{tool} needs a successful {needed} first."
            yield Block("unmet_precondition", name, tool, reason)
    for text in (*procedure.applies_when, *procedure.requires):
        predicate = Predicate.parse(text)
        if (holds := predicate.holds(state)) is None:
            reason = f"{tool} depends on `{text}`, but the state has no usable {predicate.key}."
            yield Block("state_missing", name, tool, reason)
        elif not holds:
            yield Block("state_false", name, tool, f"{tool} requires `{text}`, which is not so.")
