"""L1: the tool, if any, that a turn must call first."""

from collections.abc import Sequence, Set
from typing import Literal

from msgspec import Struct

from levers.core.procedures import Procedure, prerequisites_by_tool


class Selection(Struct, frozen=True):
    procedure_id: str
    action_tool: str
    pre_tool: str
    candidate_count: int


class Abstention(Struct, frozen=True):
    cause: Literal["conflict", "caller_choice", "not_offered"]
    procedure_id: str
    tool: str
    reason: str


def select(
    procedures: Sequence[Procedure],
    wanted: Set[str],
    succeeded: Set[str],
    forceable: Set[str],
    *,
    caller_chose: bool,
) -> Selection | Abstention | None:
    """None means that no procedure is a candidate."""
    needs = prerequisites_by_tool(procedures)
    candidates: list[tuple[Procedure, str]] = []
    for procedure in procedures:
        if procedure.action_tool in wanted:
            first, unmet = None, procedure.prerequisites
            # The gate would block a prerequisite that has an unmet one of its own.
            while unmet := [tool for tool in unmet if tool not in succeeded]:
                first, unmet = unmet[0], needs.get(unmet[0], [])
            if first:
                candidates.append((procedure, first))
    if not candidates:
        return None
    procedure, tool = candidates[0]
    if caller_chose:
        return Abstention(
            "caller_choice", procedure.id, tool, "The caller set its own tool_choice."
        )
    if any(other != tool for _, other in candidates):
        wishes = "; ".join(f"{candidate.id} needs {first}" for candidate, first in candidates)
        return Abstention("conflict", procedure.id, tool, f"The procedures disagree: {wishes}.")
    if tool not in forceable:
        reason = f"{tool} is not among the request's own, undeferred tools."
        return Abstention("not_offered", procedure.id, tool, reason)
    return Selection(procedure.id, procedure.action_tool, tool, len(candidates))
