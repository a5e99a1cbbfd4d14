"""Holds a reply to what L1 demands of it. Under `hard` that stops it; under `soft` it is noted."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from levers.core.enforcement import block_event, check_force
from levers.core.events import LeverEvent, RefusalEvent, Stamp, refusal
from levers.core.forcing import Selection
from levers.core.procedures import Block
from levers.core.refusals import Kind
from levers.core.wire import Reply


@dataclass(slots=True)
class Guard:
    stamp: Stamp
    model: str
    is_hard: bool
    force: Selection | None
    blocked: Mapping[str, Block]
    stop: RefusalEvent | None = None

    def objection_to(self, reply: Reply) -> RefusalEvent | None:
        """Why the client must not get what has just been read, nor anything that follows."""
        if self.is_hard and self.stop is None:
            self.stop = self._objection(reply)
        return self.stop

    def _objection(self, reply: Reply) -> RefusalEvent | None:
        if blocks := self._blocks_in(reply):
            return block_event(self.stamp, Kind.HARD_STOP, blocks[0], self.model)
        if reply.partly_unread:
            reason = "Part of the reply could not be read, so it may hold a forbidden call."
            return refusal(self.stamp, Kind.HARD_STOP, "unreadable_reply", reason, model=self.model)
        if self.force and _is_over(reply):
            return check_force(self.stamp, self.force, _called(reply), self.model)[1]
        return None

    def findings(self, reply: Reply) -> Iterator[LeverEvent]:
        if self.force and (self.stop or _is_over(reply)):
            checked, ignored = check_force(self.stamp, self.force, _called(reply), self.model)
            yield checked
            if ignored and not (self.stop and self.stop.cause == ignored.cause):
                yield ignored
        if self.stop:
            yield self.stop
        else:
            for block in self._blocks_in(reply):
                yield block_event(self.stamp, Kind.UNENFORCED, block, self.model)

    def _blocks_in(self, reply: Reply) -> list[Block]:
        return [self.blocked[name] for name in sorted(_called(reply) & self.blocked.keys())]


def _called(reply: Reply) -> set[str]:
    return {name for call in reply.calls.values() for name in (call.name, call.member)}


def _is_over(reply: Reply) -> bool:
    return (reply.stopped or reply.ended) and not reply.failed
